# NVIDIA's static runtime for aarch64, of the same version as the toolkit.
wheels: [nvidia-cuda-runtime-cu12==12.9.79]
wheels_for: manylinux2014_aarch64
download_mb: 4
disk_mb: 12
tools:
  cuda_aarch64: {path: nvidia/cuda_runtime/lib, version: "12.9", content: [libcudart_static.a]}
