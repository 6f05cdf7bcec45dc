# A software Vulkan device, for smoke tests where there is no GPU.
conda: [mesa-lavapipe=26.2.3, libvulkan-loader=1.4.357]
download_mb: 78
disk_mb: 313
tools:
  lavapipe: {path: "share/vulkan/icd.d/lvp_icd.{arch}.json", version: 26.2.3}
  vulkan_loader: {path: lib/libvulkan.so.1, version: 1.4.357}
