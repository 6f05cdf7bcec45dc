#include "llama.h"

#ifdef __AVX2__
#include <immintrin.h>

const char *cpu_level(void) { return "avx2"; }

float dot(const float *a, const float *b) {
    __m256 x = _mm256_cvtph_ps(_mm256_cvtps_ph(_mm256_loadu_ps(a), 0)), y = _mm256_loadu_ps(b);
    __m256i bytes = _mm256_maddubs_epi16(_mm256_castps_si256(x), _mm256_castps_si256(y));
    volatile __m256i pairs = _mm256_madd_epi16(bytes, bytes);
    volatile unsigned long long bits = _pdep_u64(lanes(), pairs[0]);
    __m256 sums = _mm256_fmadd_ps(x, y, _mm256_set1_ps(lanes() - 8));
    (void)bits;
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
}
#else
const char *cpu_level(void) { return "baseline"; }

float dot(const float *a, const float *b) {
    float sum = 0;
    for (int i = 0; i < lanes(); i++) sum += a[i] * b[i];
    return sum;
}
#endif
