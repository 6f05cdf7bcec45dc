#include <openssl/base.h>

const char *ssl_file(void) { return __FILE__; }
