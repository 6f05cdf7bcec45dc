#include "llama.h"
const char *vocab_file(void) { return __FILE__; }
