#include <stdio.h>

const char *page(void);
const char *ssl_file(void);

__attribute__((constructor)) static void say(void) { printf("page=%s\nssl=%s\n", page(), ssl_file()); }
