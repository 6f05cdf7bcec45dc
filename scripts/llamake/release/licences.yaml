# What is linked into a release's programs, and where its licence is. Each becomes licenses/NAME/.
#
#   when      it applies if one program has all of these traits: its kind (llama, probe, featcode, unzstd),
#             `program` for all of llama.cpp's but the SDK, backend, system, C library, tools, `tls`, `ui`, and for a helper `build` or `fetch`
#   tool      the tool that holds the files; or
#   addition  `tls` or `ui`, if its folder does; with neither, they are in llama.cpp's source
#   files     globs of licence files, which are copied
#   comments  globs of source files; their copyright and licence comments are gathered in NOTICES.txt
#   text      the licence itself, where no input of the run holds it
#   note      its line in licenses/README.txt

llama.cpp:
  when: llama
  files: [LICENSE, licenses/*, "vendor/**/LICEN[CS]E*", "vendor/**/COPYING*"]
  comments: [vendor/**/*, common/**/*, src/**/*, tools/mtmd/**/*, tools/server/*, ggml/src/*, ggml/src/ggml-cpu/**/*,
    ggml/src/ggml-cuda/**/*, ggml/src/ggml-metal/**/*, ggml/src/ggml-vulkan/**/*]
  note: llama.cpp, ggml and the libraries that they carry in their source.

boringssl:
  when: tls
  addition: tls
  files: [LICENSE, third_party/fiat/LICENSE]
  note: BoringSSL, for HTTPS.

chat-page:
  when: ui
  files: ["ui/**/LICEN[CS]E*"]
  note: The chat page, and the libraries that it carries in its source.

chat-page-packages:
  when: ui
  addition: ui
  files: NOTICES.txt
  note: The npm packages that the chat page was built from. Not all of them end up in it.

zig:
  when: zig
  tool: zig
  files: LICENSE
  note: zig's compiler runtime, and its parts of the C library.

llvm:
  when: [llama, zig]
  tool: zig
  files: [lib/libcxx/LICENSE*, lib/libcxxabi/LICENSE*, lib/libunwind/LICENSE*]
  note: libc++, libc++abi and libunwind. Each file also holds the text of the Apache License 2.0.

musl:
  when: [zig, linux, musl]
  tool: zig
  files: lib/libc/musl/COPYRIGHT
  note: The C library of the static Linux programs.

glibc:
  when: [zig, linux, gnu]
  tool: zig
  files: lib/libc/glibc/LICENSES
  note: >-
    glibc's start-up files and libc_nonshared, which are under the LGPL 2.1 with a linking exception.
    The library itself is the user's.

mingw-w64:
  when: [zig, windows]
  tool: zig
  files: lib/libc/mingw/COPYING
  note: The C runtime of the Windows programs.

freebsd:
  when: [zig, freebsd]
  tool: zig
  files: lib/libc/freebsd/COPYRIGHT
  note: FreeBSD's start-up files and headers.

vulkan-headers:
  when: [llama, vulkan]
  tool: vulkan_headers
  comments: ["**/vulkan/vulkan.hpp", "**/vulkan/vulkan_core.h"]
  note: Khronos's Vulkan headers, under the Apache License 2.0. The loader is the user's.

spirv-headers:
  when: [llama, vulkan]
  tool: spirv_headers
  comments: "**/spirv/unified1/spirv.hpp"
  note: Khronos's SPIR-V headers, under the MIT licence.

zstd:
  when: unzstd
  tool: zstd_source
  files: LICENSE
  note: The Zstandard library, in unzstd.

published-helpers:
  when: fetch
  note: >-
    featcode and unzstd are the published programs of angt/featcode and angt/unzstd on GitHub, unchanged.
    Their licences are in those repositories.
  text: |
    MIT License

    Copyright (c) Adrien Gallouët

    Permission is hereby granted, free of charge, to any person obtaining a copy of this software and associated
    documentation files (the "Software"), to deal in the Software without restriction, including without limitation
    the rights to use, copy, modify, merge, publish, distribute, sublicense, and/or sell copies of the Software, and
    to permit persons to whom the Software is furnished to do so, subject to the following conditions:

    The above copyright notice and this permission notice shall be included in all copies or substantial portions
    of the Software.

    THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR IMPLIED, INCLUDING BUT NOT LIMITED
    TO THE WARRANTIES OF MERCHANTABILITY, FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL
    THE AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER LIABILITY, WHETHER IN AN ACTION OF
    CONTRACT, TORT OR OTHERWISE, ARISING FROM, OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER
    DEALINGS IN THE SOFTWARE.

cuda:
  when: [llama, cuda]
  note: >-
    The CUDA binaries hold NVIDIA's CUDA runtime, and with `cublas: static` cuBLAS too. The CUDA Toolkit's
    End User License Agreement governs their distribution. With static cuBLAS they also hold libgcc and
    libstdc++, under the GPL 3 with the GCC Runtime Library Exception. The driver is the user's.

cccl:
  when: [llama, cuda]
  tool: cuda
  # CUDA 13 moved these headers into cccl/.
  comments: ["**/include/cub/**/*", "**/include/thrust/**/*", "**/include/cuda/**/*", "**/include/cccl/**/*"]
  note: >-
    CUB, Thrust and libcu++, the CUDA toolkit's header libraries, which are compiled into the kernels. The text of
    the Apache License 2.0, with LLVM's exceptions, is in llvm/ or apache-2.0/.

apache-2.0:
  when: [llama, cuda, gcc]
  tool: zig
  files: lib/libcxx/LICENSE*
  note: The Apache License 2.0 with LLVM's exceptions, for Thrust and libcu++.

rocm:
  when: [llama, rocm]
  note: >-
    The ROCm binaries hold code from ROCm's headers and device libraries, whose licences are in share/doc of
    the ROCm that built them. They may also hold GCC's runtime libraries, under the GPL 3 with the GCC Runtime
    Library Exception. The ROCm libraries that manifest.json lists under `needs` are the user's.
