/* The part of the CUDA driver's ABI that the probe uses.
 * tests/probes/declarations holds each function and value to cuda.h. */
#ifndef CUDA_API_H
#define CUDA_API_H

#include <stddef.h>

enum { NVIDIA_SUCCESS = 0 };

enum {
    NVIDIA_INTEGRATED = 18,
    NVIDIA_COMPUTE_MODE = 20,
    NVIDIA_CAPABILITY_MAJOR = 75,
    NVIDIA_CAPABILITY_MINOR = 76,
};

enum { NVIDIA_MODE_PROHIBITED = 2 };

struct CUctx_st;

/* Without `_v2`, the library gives the functions of CUDA 3.1, whose sizes have 32 bits. */
struct nvidia_api {
    unsigned (*cuInit)(unsigned flags);
    unsigned (*cuGetErrorString)(unsigned error, const char **meaning);
    unsigned (*cuDriverGetVersion)(int *version);
    unsigned (*cuDeviceGetCount)(int *count);
    unsigned (*cuDeviceGet)(int *device, int index);
    unsigned (*cuDeviceGetName)(char *name, int size, int device);
    unsigned (*cuDeviceGetAttribute)(int *value, unsigned attribute, int device);
    unsigned (*cuDeviceTotalMem_v2)(size_t *total, int device);
    unsigned (*cuDevicePrimaryCtxRetain)(struct CUctx_st **context, int device);
    unsigned (*cuDevicePrimaryCtxRelease_v2)(int device);
    unsigned (*cuCtxSetCurrent)(struct CUctx_st *context);
    unsigned (*cuMemGetInfo_v2)(size_t *free, size_t *total);
};

#endif
