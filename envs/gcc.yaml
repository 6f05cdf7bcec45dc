# nvcc does not accept zig, so this is its preprocessor. With `cublas: static` it compiles the whole binary.
# For Metal, give Apple's compiler under the same names in `tools`.
conda: [gcc_impl_linux-64=13, gxx_impl_linux-64=13, sysroot_linux-64=2.28]
download_mb: 150
disk_mb: 700
tools:
  cc: {path: "bin/{arch}-conda-linux-gnu-gcc", version: gcc 13, is_compiler: true}
  cxx: {path: "bin/{arch}-conda-linux-gnu-g++", version: g++ 13, is_compiler: true}
