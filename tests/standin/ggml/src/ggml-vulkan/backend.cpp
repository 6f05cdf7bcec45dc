#include <vulkan/vulkan_core.h>

#include "ggml-vulkan-shaders.hpp"

extern "C" const char *vulkan_name() {
    uint32_t version;
    vkEnumerateInstanceVersion(&version);
    VkInstanceCreateInfo description = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    VkInstance instance;
    ((PFN_vkCreateInstance)vkGetInstanceProcAddr(nullptr, "vkCreateInstance"))(&description, nullptr, &instance);
    bool whole = every_module[0] == scale_2_data && scale_2_len > 20 && fill_data[0] == 3;
    return whole ? "vulkan" : "broken";
}
