#include "llama.h"
const char *model_name(void) { return "tiny"; }
