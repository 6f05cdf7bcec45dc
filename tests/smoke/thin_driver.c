/* A Vulkan driver that hands every call to lavapipe, calls it a GPU, and lowers a limit that ggml cannot do without. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_icd.h>

static PFN_vkGetPhysicalDeviceProperties behind;
static PFN_vkGetPhysicalDeviceProperties2 behind2;

static void *own(const char *name) { return dlsym(dlopen(getenv("BEHIND"), RTLD_NOW), name); }

static void disguise(VkPhysicalDeviceProperties *facts)
{
    facts->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    if (getenv("SHARED_BYTES"))
        facts->limits.maxComputeSharedMemorySize = atoi(getenv("SHARED_BYTES"));
}

static void describe(VkPhysicalDevice device, VkPhysicalDeviceProperties *facts) { behind(device, facts), disguise(facts); }

static void describe2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *facts)
{
    behind2(device, facts);
    disguise(&facts->properties);
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version)
{
    /* From version 7 on, the loader may ask the driver behind for this very function. */
    *version = *version > 5 ? 5 : *version;
    return ((PFN_vk_icdNegotiateLoaderICDInterfaceVersion)own(__func__))(version);
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name)
{
    PFN_vkVoidFunction found = strncmp(name, "vk_icd", 6) ? ((PFN_vkGetInstanceProcAddr)own(__func__))(instance, name) : NULL;
    if (found && !strcmp(name, "vkGetPhysicalDeviceProperties"))
        return behind = (PFN_vkGetPhysicalDeviceProperties)found, (PFN_vkVoidFunction)describe;
    if (found && !strncmp(name, "vkGetPhysicalDeviceProperties2", 30))
        return behind2 = (PFN_vkGetPhysicalDeviceProperties2)found, (PFN_vkVoidFunction)describe2;
    return found;
}
