const char *vulkan_name(void);

const char *backend_name(void) {
#ifdef GGML_USE_VULKAN
    return vulkan_name();
#else
    return "cpu";
#endif
}
