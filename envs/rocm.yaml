# No registry has a ROCm to pin: give yours as `tools: {rocm: /opt/rocm}`.
tools:
  rocm:
    path: "."
    version: none
    content: [.info/version, llvm/bin/clang++, "lib/llvm*/bin/clang++", "include/hip*/**/*", "include/roc*/**/*"]
