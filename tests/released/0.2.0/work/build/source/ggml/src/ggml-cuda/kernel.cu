namespace {
__global__ void twice(float *values) { values[threadIdx.x] *= 2; }
}

void launch(float *values) { twice<<<1, 8>>>(values); }
