/* The Vulkan probe. A usable device has Vulkan 1.2 or later and is no CPU implementation. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"
#include "vulkan_api.h"

#ifdef _WIN32
#define LOADER "vulkan-1.dll"
#else
#define LOADER "libvulkan.so.1"
#endif

#define NEEDED VULKAN_VERSION(1, 2)

const char backend[] = "vulkan";

static struct vulkan_api api;

static bool succeeded(int32_t result, const char *call, text fault)
{
    const char *meaning = "an unknown error";
    switch (result) {
    case VULKAN_SUCCESS:
    /* A device or an extension appeared between the count and the list; the list is still sound. */
    case VULKAN_INCOMPLETE:
        return true;
    case VULKAN_OUT_OF_HOST_MEMORY:
    case VULKAN_OUT_OF_DEVICE_MEMORY:
        meaning = "out of memory";
        break;
    case VULKAN_INITIALIZATION_FAILED:
        meaning = "no driver could start; is there a GPU, and may this user open it?";
        break;
    case VULKAN_LAYER_NOT_PRESENT:
        meaning = "a layer is missing; check VK_INSTANCE_LAYERS";
        break;
    case VULKAN_INCOMPATIBLE_DRIVER:
        meaning = "no Vulkan driver is installed";
        break;
    }
    explain(fault, "%s failed with %d: %s", call, result, meaning);
    return false;
}

static bool load(text fault)
{
    if (!load_driver(LOADER, "install the Vulkan loader and the GPU's driver", fault))
        return false;
    /* A loader for Vulkan 1.0 has no function that says so. */
    uint32_t version = VULKAN_VERSION(1, 0);
    if (LOOK_UP(api, vkEnumerateInstanceVersion, NULL))
        succeeded(api.vkEnumerateInstanceVersion(&version), "vkEnumerateInstanceVersion", fault);
    if (version < NEEDED)
        explain(fault, LOADER " is for Vulkan %u.%u, and llama.cpp needs 1.2; update the Vulkan loader",
                VULKAN_MAJOR(version), VULKAN_MINOR(version));
    LOOK_UP(api, vkCreateInstance, fault);
    LOOK_UP(api, vkDestroyInstance, fault);
    LOOK_UP(api, vkEnumeratePhysicalDevices, fault);
    LOOK_UP(api, vkEnumerateDeviceExtensionProperties, fault);
    LOOK_UP(api, vkGetPhysicalDeviceProperties, fault);
    LOOK_UP(api, vkGetPhysicalDeviceMemoryProperties, fault);
    LOOK_UP(api, vkGetPhysicalDeviceMemoryProperties2, fault);
    return !fault[0];
}

static bool has_budget(void *handle)
{
    uint32_t count = 0;
    if (api.vkEnumerateDeviceExtensionProperties(handle, NULL, &count, NULL) != VULKAN_SUCCESS)
        return false;
    struct vulkan_extension *extensions = calloc(count, sizeof *extensions);
    bool found = false;
    if (extensions && api.vkEnumerateDeviceExtensionProperties(handle, NULL, &count, extensions) >= 0) {
        for (uint32_t index = 0; index < count; index++)
            found |= !strcmp(extensions[index].name, VULKAN_BUDGET_EXTENSION);
    }
    free(extensions);
    return found;
}

static void measure(void *handle, uint32_t version, struct device *device)
{
    struct vulkan_budget budget = {.type = VULKAN_TYPE_BUDGET};
    struct vulkan_memory2 answer = {.type = VULKAN_TYPE_MEMORY2, .next = &budget};
    /* The extensible query came with Vulkan 1.1. */
    bool budgeted = version >= VULKAN_VERSION(1, 1) && has_budget(handle);
    if (budgeted)
        api.vkGetPhysicalDeviceMemoryProperties2(handle, &answer);
    else
        api.vkGetPhysicalDeviceMemoryProperties(handle, &answer.memory);

    uint64_t total = 0, spare = 0;
    for (uint32_t heap = 0; heap < answer.memory.heap_count && heap < VULKAN_MAX_HEAPS; heap++) {
        if (!(answer.memory.heaps[heap].flags & VULKAN_HEAP_DEVICE_LOCAL))
            continue;
        total += answer.memory.heaps[heap].size;
        if (budget.budget[heap] > budget.usage[heap])
            spare += budget.budget[heap] - budget.usage[heap];
    }
    device->total_bytes = total;
    device->free_bytes = budgeted ? spare : UNKNOWN_BYTES;
}

static void describe(void *handle, struct device *device, bool detailed)
{
    static const char *const kinds[] = {
        [VULKAN_OTHER] = "other",     [VULKAN_INTEGRATED] = "integrated", [VULKAN_DISCRETE] = "discrete",
        [VULKAN_VIRTUAL] = "virtual", [VULKAN_CPU] = "cpu",
    };
    struct vulkan_properties properties = {0};
    api.vkGetPhysicalDeviceProperties(handle, &properties);
    uint32_t version = properties.api_version;

    memcpy(device->name, properties.name, sizeof properties.name);
    if (properties.kind >= VULKAN_OTHER && properties.kind <= VULKAN_CPU)
        device->kind = kinds[properties.kind];
    snprintf(device->api_version, sizeof device->api_version, "%u.%u.%u", VULKAN_MAJOR(version),
             VULKAN_MINOR(version), VULKAN_PATCH(version));
    if (properties.kind == VULKAN_CPU)
        explain(device->why_not, "it is a CPU implementation of Vulkan (software), not a GPU");
    if (version < NEEDED)
        explain(device->why_not, "it has Vulkan %s, and llama.cpp needs 1.2", device->api_version);
    if (detailed)
        measure(handle, version, device);
}

static void list_devices(void *instance, struct report *report)
{
    const char *call = "vkEnumeratePhysicalDevices";
    uint32_t count = 0;
    if (!succeeded(api.vkEnumeratePhysicalDevices(instance, &count, NULL), call, report->fault) || !count)
        return;
    void **handles = calloc(count, sizeof *handles);
    int32_t result = handles ? api.vkEnumeratePhysicalDevices(instance, &count, handles)
                             : VULKAN_OUT_OF_HOST_MEMORY;
    if (succeeded(result, call, report->fault)) {
        for (uint32_t index = 0; index < count; index++)
            describe(handles[index], add_device(report), report->detailed);
    }
    free(handles);
}

void survey(struct report *report)
{
    struct vulkan_application application = {
        .type = VULKAN_TYPE_APPLICATION, .name = "llamake probe", .api_version = NEEDED};
    struct vulkan_instance_info info = {.type = VULKAN_TYPE_INSTANCE, .application = &application};
    void *instance;
    if (load(report->fault) &&
        succeeded(api.vkCreateInstance(&info, NULL, &instance), "vkCreateInstance", report->fault)) {
        list_devices(instance, report);
        api.vkDestroyInstance(instance, NULL);
    }
}
