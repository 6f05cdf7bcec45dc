#include <cublas_v2.h>

void launch(float *values);

float *volatile pending;

extern "C" const char *cuda_name() {
    cublasHandle_t handle;
    if (pending && !cublasCreate(&handle)) launch(pending);
    return "cuda";
}
