void launch(float *values);

float *volatile pending;

extern "C" const char *cuda_name() {
    if (pending) launch(pending);
    return "cuda";
}
