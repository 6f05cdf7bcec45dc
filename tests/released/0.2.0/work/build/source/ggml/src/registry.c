const char *vulkan_name(void);
const char *cuda_name(void);

const char *backend_name(void) {
#ifdef GGML_USE_VULKAN
    return vulkan_name();
#elif defined(GGML_USE_CUDA)
    return cuda_name();
#else
    return "cpu";
#endif
}
