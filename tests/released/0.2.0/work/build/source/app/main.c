#include <stdio.h>

#include "llama.h"

int main(void) {
    float v[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    printf("model=%s\nbackend=%s\ncpu=%s\ndot=%g\n", model_name(), backend_name(), cpu_level(), dot(v, v));
    printf("file=%s\ncommit=%s\ngreeting=%s\n", vocab_file(), COMMIT, GREETING);
#ifdef __AVX2__
    puts("core=avx2");
#endif
    return 0;
}
