# 12.8 is the oldest toolkit that knows sm_100 and sm_120, so its binaries run on the most drivers.
# ggml-cuda needs NVML's header; it loads the library at run time.
conda: [cuda-version=12.8, cuda-nvcc-impl, cuda-cudart-static, cuda-driver-dev, cuda-nvml-dev, libcublas-dev,
  libcublas-static]
download_mb: 1130
disk_mb: 2700
tools:
  cuda:
    path: "."
    version: "12.8"
    content: ["bin/**/*", "nvvm/**/*", "include/**/*", "targets/*/include/**/*", "lib64/lib*.a", "lib64/stubs/*",
      "targets/*/lib/lib*.a", "targets/*/lib/stubs/*"]
