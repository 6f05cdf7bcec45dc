/* The part of Vulkan's ABI that the probe uses, for 64-bit targets.
 * tests/probes/declarations holds each size, offset and value to vulkan_core.h. */
#ifndef VULKAN_API_H
#define VULKAN_API_H

#include <stdint.h>

#define VULKAN_VERSION(major, minor) ((uint32_t)(major) << 22 | (uint32_t)(minor) << 12)
#define VULKAN_MAJOR(version) ((version) >> 22 & 0x7f)
#define VULKAN_MINOR(version) ((version) >> 12 & 0x3ff)
#define VULKAN_PATCH(version) ((version) & 0xfff)
#define VULKAN_BUDGET_EXTENSION "VK_EXT_memory_budget"

enum {
    VULKAN_SUCCESS = 0,
    VULKAN_INCOMPLETE = 5,
    VULKAN_OUT_OF_HOST_MEMORY = -1,
    VULKAN_OUT_OF_DEVICE_MEMORY = -2,
    VULKAN_INITIALIZATION_FAILED = -3,
    VULKAN_LAYER_NOT_PRESENT = -6,
    VULKAN_INCOMPATIBLE_DRIVER = -9,
};

enum { VULKAN_OTHER, VULKAN_INTEGRATED, VULKAN_DISCRETE, VULKAN_VIRTUAL, VULKAN_CPU };

enum {
    VULKAN_TYPE_APPLICATION = 0,
    VULKAN_TYPE_INSTANCE = 1,
    VULKAN_TYPE_MEMORY2 = 1000059006,
    VULKAN_TYPE_BUDGET = 1000237000,
};

enum { VULKAN_MAX_HEAPS = 16, VULKAN_HEAP_DEVICE_LOCAL = 1 };

struct vulkan_application {
    int32_t type;
    const void *next;
    const char *name;
    uint32_t version;
    const char *engine;
    uint32_t engine_version, api_version;
};

struct vulkan_instance_info {
    int32_t type;
    const void *next;
    uint32_t flags;
    const struct vulkan_application *application;
    uint32_t layer_count;
    const char *const *layers;
    uint32_t extension_count;
    const char *const *extensions;
};

struct vulkan_properties {
    uint32_t api_version, driver_version, vendor, model;
    int32_t kind;
    char name[256];
    uint8_t cache_uuid[16];
    uint64_t limits_and_sparse[66];
};

struct vulkan_extension {
    char name[256];
    uint32_t version;
};

struct vulkan_memory {
    uint32_t type_count;
    uint32_t types[32][2];
    uint32_t heap_count;
    struct vulkan_heap {
        uint64_t size;
        uint32_t flags;
    } heaps[VULKAN_MAX_HEAPS];
};

struct vulkan_memory2 {
    int32_t type;
    void *next;
    struct vulkan_memory memory;
};

struct vulkan_budget {
    int32_t type;
    void *next;
    uint64_t budget[VULKAN_MAX_HEAPS], usage[VULKAN_MAX_HEAPS];
};

struct vulkan_api {
    int32_t (*vkEnumerateInstanceVersion)(uint32_t *version);
    int32_t (*vkCreateInstance)(const struct vulkan_instance_info *, const void *allocator, void **instance);
    void (*vkDestroyInstance)(void *instance, const void *allocator);
    int32_t (*vkEnumeratePhysicalDevices)(void *instance, uint32_t *count, void **devices);
    int32_t (*vkEnumerateDeviceExtensionProperties)(void *device, const char *layer, uint32_t *count,
                                                    struct vulkan_extension *);
    void (*vkGetPhysicalDeviceProperties)(void *device, struct vulkan_properties *);
    void (*vkGetPhysicalDeviceMemoryProperties)(void *device, struct vulkan_memory *);
    void (*vkGetPhysicalDeviceMemoryProperties2)(void *device, struct vulkan_memory2 *);
};

#endif
