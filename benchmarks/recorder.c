/* A stand-in for the CUDA runtime, which has one H100 and prints each launch. launches.py makes its other functions. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KERNELS = 1 << 15 };

static struct {
    const void *stub;
    const char *name;
} kernels[MOST_KERNELS];
static int count;
static cudaLaunchConfig_t pending;

int __cudaRegisterFunction(void **module, const void *stub, char *same, const char *name)
{
    kernels[count].stub = stub;
    kernels[count++].name = name;
    return 0;
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream)
{
    for (int index = 0; index < count; index++) {
        if (kernels[index].stub == stub)
            printf("\nlaunch %s %u,%u,%u %u,%u,%u %zu\n", kernels[index].name, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared);
    }
    return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *how, const void *stub, void **arguments)
{
    return cudaLaunchKernel(stub, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes, how->stream);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    pending = (cudaLaunchConfig_t){grid, block, shared, stream};
    return 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream)
{
    *grid = pending.gridDim, *block = pending.blockDim, *shared = pending.dynamicSmemBytes, *stream = pending.stream;
    return 0;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *card, int device)
{
    *card = (struct cudaDeviceProp){.name = "recorder", .major = 9, .warpSize = 32, .multiProcessorCount = 132,
        .totalGlobalMem = 80ull << 30, .sharedMemPerBlock = 48 << 10, .sharedMemPerBlockOptin = 227 << 10};
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *facts, const void *stub)
{
    *facts = (struct cudaFuncAttributes){.ptxVersion = 90, .binaryVersion = 90, .maxThreadsPerBlock = 1024};
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *devices) { return *devices = 1, cudaSuccess; }
cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr which, int device) { return *value = 1, cudaSuccess; }
cudaError_t cudaMemGetInfo(size_t *spare, size_t *total) { return *spare = *total = 80ull << 30, cudaSuccess; }
cudaError_t cudaMalloc(void **memory, size_t size) { return *memory = aligned_alloc(256, size / 256 * 256 + 256), cudaSuccess; }
cudaError_t cudaMallocHost(void **memory, size_t size) { return cudaMalloc(memory, size); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) { return *stream = malloc(1), cudaSuccess; }
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub, int size, size_t shared, unsigned flags)
{
    return *blocks = 2, cudaSuccess;
}
