/* The part of the ABI of ROCm's HSA runtime that the probe uses. HIP sits on that runtime, and HIP's own
 * device structure changes between major versions.
 * tests/probes/declarations holds the values to hsa.h and hsa_ext_amd.h. */
#ifndef ROCM_API_H
#define ROCM_API_H

#include <stdint.h>

enum { ROCM_SUCCESS = 0, ROCM_OUT_OF_RESOURCES = 0x1008 };

/* An agent's attributes, each with the type of its value. */
enum {
    ROCM_AGENT_NAME = 0,                 /* char[64] */
    ROCM_AGENT_KIND = 17,                /* uint32_t */
    ROCM_AGENT_VERSION_MAJOR = 21,       /* uint16_t */
    ROCM_AGENT_VERSION_MINOR = 22,       /* uint16_t */
    ROCM_AGENT_PRODUCT_NAME = 0xA009,    /* char[64] */
    ROCM_AGENT_MEMORY_AVAILABLE = 0xA015,  /* uint64_t; not in older runtimes */
    ROCM_AGENT_MEMORY_PROPERTIES = 0xA114, /* uint8_t[8]; not in older runtimes */
};

enum { ROCM_KIND_GPU = 1, ROCM_MEMORY_OF_APU = 2 };

/* A memory pool's attributes. */
enum {
    ROCM_POOL_SEGMENT = 0, /* uint32_t */
    ROCM_POOL_SIZE = 2,    /* size_t */
};

enum { ROCM_SEGMENT_GLOBAL = 0 };

/* An agent or a memory pool. */
typedef struct {
    uint64_t handle;
} rocm_object;

typedef unsigned (*rocm_visitor)(rocm_object object, void *data);

struct rocm_api {
    unsigned (*hsa_init)(void);
    unsigned (*hsa_shut_down)(void);
    unsigned (*hsa_status_string)(unsigned status, const char **meaning);
    unsigned (*hsa_iterate_agents)(rocm_visitor visit, void *data);
    unsigned (*hsa_agent_get_info)(rocm_object agent, unsigned attribute, void *value);
    unsigned (*hsa_amd_agent_iterate_memory_pools)(rocm_object agent, rocm_visitor visit, void *data);
    unsigned (*hsa_amd_memory_pool_get_info)(rocm_object pool, unsigned attribute, void *value);
};

#endif
