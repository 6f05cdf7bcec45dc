# Each way in which llamake's build of a source differs from that source's own CMake build.
#
# llamake's CMake files report each change by its name, as applied or as missed. A change that is not reported does not
# concern the source or the preset. `in_ggml_cpu` marks the changes that the build of ggml-cpu reports.
# docs/changes.md is written from this file.

options:
  change: >-
    Libraries are static. OpenMP, OpenSSL, libcurl, NCCL and each option that downloads are off, and so are the tests and examples
    that are no product. The source is built in a fixed environment, and without git.
  reason: A binary must not depend on what the build machine has. `cmake_args` overrides the options.
paths:
  change: "`__FILE__` is relative to the source."
  reason: Any folder gives the same bytes.
hardening:
  change: Binaries are stripped and position-independent, with a stack protector and read-only relocations.
  reason: "[The audit](checks.md#the-audit) requires these."
version:
  change: >-
    `+VERSION` is added to the library's version and to the server's `build_info`. In a source whose library has no
    version, it is added to the commit that programs print.
  reason: llama.cpp has no option for a release's own name.
features:
  change: >-
    ggml-cpu gets the preset's CPU flags, and ggml's own options for them are off. The flags of VNNI, VBMI and AMX reach
    only its files that mention their macros, directly or in a header. `+sme` is left out beside SVE without SVE2.
  reason: The options' defaults vary with the build machine, and presets then share most files.
  in_ggml_cpu: true
optimisation:
  change: zig compiles at `-O2` where it is asked for `-O3`, so ggml-cpu is given `-O3` past zig's driver.
  reason: At `-O2`, F16 prompts run at half their speed with AVX-512. The other files stay at `-O2`.
  in_ggml_cpu: true
quantizers:
  change: On x86_64, `ggml-quants.c` is compiled with ggml-cpu's flags, and without fused multiplication.
  reason: Inference with K-quants calls it, and `llama quantize` writes the same bytes on every CPU.
  in_ggml_cpu: true
tuning:
  change: >-
    ggml-cpu has no stack protector. With clang on x86_64 it has no frame pointer, the products' inner loops are aligned, and
    the AMX kernels are not unrolled. From AVX2 on, tinyBLAS gets another order of instructions and the quantisers are unrolled further.
  reason: Each makes the kernels faster, and none changes a result.
  in_ggml_cpu: true
dispatch:
  change: The binary holds [several variants](binaries.md#one-binary-for-every-cpu) of ggml-cpu, and calls one of them through a table.
  reason: One file serves every CPU.
threads:
  change: >-
    On Linux, a program's default number of threads is capped at the CPUs that the affinity and the control group allow.
    On Windows it is the number of cores.
  reason: More threads than CPUs are slower. Built for MinGW, llama.cpp would use only half of the logical CPUs.
context_threads:
  change: On Linux, the threads of `llama_context_default_params` are capped in the same way.
  reason: It asks for four on any machine.
barrier:
  change: On Linux, a thread that waits long at ggml's barrier yields its CPU, or sleeps if other programs want that CPU.
  reason: ggml's threads only spin, so too many of them would run hundreds of times too slowly.
  in_ggml_cpu: true
log:
  change: A program prints the messages that are left in its log when it exits.
  reason: They would be lost on a busy machine.
plugins:
  change: ggml loads no backend from the current folder, or from beside the program. `GGML_BACKEND_PATH` still works.
  reason: It would run any library of such a name, and the binary holds its backends.
update:
  change: >-
    `llama update` runs the command [`llama-update`](releases.md#the-installers) that the installer left beside it. On Windows it names that command.
    `llama help` lists it.
  reason: It would send your customers to upstream's site. A source that names another site keeps its own command.
driver:
  change: Vulkan's loader, CUDA's driver, or ROCm's runtime with hipBLAS, is loaded when the program starts. Without it, the CPU computes.
  reason: One file serves machines with and without a GPU.
guest:
  change: On Linux, the SDK is never unloaded, calls its own ggml, and throws through the system's libstdc++.
  reason: "[It then behaves](embed.md#from-c) in any process."
stacks:
  change: On Linux, a program's threads have stacks of 8 MiB.
  reason: musl's are far smaller, and so are glibc's where `ulimit -s` is unlimited.
entropy:
  change: In a static Linux binary, `std::random_device` calls `getrandom`, and opens `/dev/urandom` only where that is missing.
  reason: An empty container has no `/dev/urandom`.
allocator:
  change: A static Linux binary allocates with mimalloc, unless the source links an allocator of its own.
  reason: zig's allocator makes tokenising and sampling under a grammar cost half as much CPU time again.
runtime:
  change: With zig, the stack protector has a random value and a message, and glibc's own string functions are called.
  reason: zig's own versions are constant, silent and slow.
subprocess:
  change: With glibc, child processes are started by `fork`.
  reason: glibc 2.28's `posix_spawn` cannot start a child in another folder.
shaders:
  change: llamake compiles the variants that the source's generator lists, and embeds them itself.
  reason: They are compiled once for all platforms.
cuda_halves:
  change: nvcc compiles a kernel file's device code for the build machine's platform, and clang compiles its host code.
  reason: Platforms share the device code, and the binary needs no newer glibc.
cuda_architectures:
  change: >-
    Host code asks for the binary's GPU architectures when it runs, and the names of CUB's kernels do not hold them. A GPU that runs
    the code of an older architecture than ggml would assume is reported to ggml as that architecture.
  reason: Presets share the host code, `any` shares their device code, and a later GPU gets only kernels that the binary has.
rocm_halves:
  change: zig's clang compiles the kernels against the headers of ROCm 6.4, to version 5 of AMD's code objects.
  reason: The build machine needs no ROCm, and the binary runs with any ROCm 6 that knows its GPU.
cublas:
  change: cuBLAS is loaded when the program runs, and [built-in kernels](binaries.md#cuda) stand in where it is missing.
  reason: Linking it adds 400 MB.
roots:
  change: With `tls`, BoringSSL also looks for root certificates where Fedora, RHEL, SUSE and FreeBSD keep them.
  reason: It knows only `/etc/ssl`.
keccak:
  change: With `tls` on x86_64, BoringSSL's Keccak is compiled without its AVX2 functions.
  reason: The audit cannot see the run-time check that guards them.
