# The last CUDA 12: it knows sm_121, and its binaries run on older drivers than those of CUDA 13.
# ggml-cuda needs NVML's header; it loads the library at run time.
conda: [cuda-version=12.9, cuda-nvcc-impl, cuda-cudart-static, cuda-driver-dev, cuda-nvml-dev, libcublas-dev]
download_mb: 650
disk_mb: 1600
tools:
  cuda:
    path: "."
    version: "12.9"
    content: ["bin/**/*", "nvvm/**/*", "include/**/*", "targets/*/include/**/*", "lib64/lib*.a", "lib64/stubs/*",
      "targets/*/lib/lib*.a", "targets/*/lib/stubs/*"]
