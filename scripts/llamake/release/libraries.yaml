# The libraries that a release's programs hold, for its bill of materials.
#
#   when, tool, addition   as in licences.yaml
#   file                   a glob of the file that gives its version. Without such a file it is not held
#   version                patterns whose matches, joined with dots, are its version. Without `file`, it has its tool's
#   licence                its SPDX name
#   purl                   its package URL, less the version
#
# A folder of the source's vendor/ that no entry names is listed too, without a version.

llama.cpp:
  when: llama
  file: CMakeLists.txt
  version: ['LLAMA_VERSION_MAJOR (\d+)', 'LLAMA_VERSION_MINOR (\d+)', 'LLAMA_VERSION_PATCH (\d+)']
  licence: MIT
  purl: pkg:github/ggml-org/llama.cpp
ggml:
  when: llama
  file: ggml/CMakeLists.txt
  version: ['GGML_VERSION_MAJOR (\d+)', 'GGML_VERSION_MINOR (\d+)', 'GGML_VERSION_PATCH (\d+)']
  licence: MIT
  purl: pkg:github/ggml-org/ggml
cpp-httplib:
  when: program
  file: vendor/cpp-httplib/httplib.h
  version: 'define CPPHTTPLIB_VERSION "([^"]+)'
  licence: MIT
  purl: pkg:github/yhirose/cpp-httplib
nlohmann/json:
  when: program
  file: vendor/nlohmann/json.hpp
  version: ['define \w+_VERSION_MAJOR (\d+)', 'define \w+_VERSION_MINOR (\d+)', 'define \w+_VERSION_PATCH (\d+)']
  licence: MIT
  purl: pkg:github/nlohmann/json
miniaudio:
  when: llama
  file: vendor/miniaudio/miniaudio.h
  version: ['MA_VERSION_MAJOR +(\d+)', 'MA_VERSION_MINOR +(\d+)', 'MA_VERSION_REVISION +(\d+)']
  licence: MIT-0
  purl: pkg:github/mackron/miniaudio
stb_image:
  when: llama
  file: vendor/stb/stb_image.h
  version: 'stb_image - v([\d.]+)'
  licence: MIT
  purl: pkg:github/nothings/stb
subprocess.h:
  when: llama
  file: vendor/sheredom/subprocess.h
  licence: Unlicense
  purl: pkg:github/sheredom/subprocess.h
xxHash:
  when: llama
  file: vendor/hash/xxhash/xxhash.h
  version: ['XXH_VERSION_MAJOR +(\d+)', 'XXH_VERSION_MINOR +(\d+)', 'XXH_VERSION_RELEASE +(\d+)']
  licence: BSD-2-Clause
  purl: pkg:github/Cyan4973/xxHash
sha1: {when: llama, file: vendor/hash/sha1/sha1.c}
sha256: {when: llama, file: vendor/hash/sha256/sha256.c}
rotate-bits: {when: llama, file: vendor/hash/rotate-bits/rotate-bits.h}

zig: {when: zig, tool: zig, licence: MIT}
libc++:
  when: [llama, zig]
  tool: zig
  file: lib/libcxx/include/__config
  version: ['define _LIBCPP_VERSION (\d\d)', 'define _LIBCPP_VERSION \d\d0?(\d+)\d\d', 'define _LIBCPP_VERSION \d{4}0?(\d+)']
  licence: Apache-2.0 WITH LLVM-exception
musl:
  when: [zig, musl]
  tool: zig
  file: lib/libc/musl/src/internal/version.h
  version: 'VERSION "([^"]+)'
  licence: MIT
mingw-w64:
  when: [zig, windows]
  tool: zig
  file: lib/libc/include/any-windows-any/_mingw_mac.h
  version: ['define __MINGW64_VERSION_MAJOR (\d+)', 'define __MINGW64_VERSION_MINOR (\d+)', 'define __MINGW64_VERSION_BUGFIX (\d+)']
libstdc++: {when: [llama, gcc], tool: cxx, licence: GPL-3.0-or-later WITH GCC-exception-3.1}
Vulkan-Headers: {when: [llama, vulkan], tool: vulkan_headers, licence: Apache-2.0, purl: "pkg:github/KhronosGroup/Vulkan-Headers"}
SPIRV-Headers: {when: [llama, vulkan], tool: spirv_headers, licence: MIT, purl: "pkg:github/KhronosGroup/SPIRV-Headers"}
CUDA runtime: {when: [llama, cuda], tool: cuda}
cuBLAS:
  when: [llama, cuda, gcc]
  tool: cuda
  file: "**/cublas_api.h"
  version: 'define CUBLAS_VER_MAJOR (\d+)'
ROCm device libraries: {when: [llama, rocm], tool: rocm}
zstd: {when: [unzstd, build], tool: zstd_source, licence: BSD-3-Clause, purl: "pkg:github/facebook/zstd"}
