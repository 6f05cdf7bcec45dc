#include <stdio.h>

#define GGML_LOG_INFO(...) fprintf(stderr, __VA_ARGS__)
