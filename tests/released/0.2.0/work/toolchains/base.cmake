# Part of llamake. The compilers that llamake chose for this preset, as scripts beside LLAMAKE_SETTINGS.
include("${LLAMAKE_SETTINGS}")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LLAMAKE_SETTINGS)

get_filename_component(LLAMAKE_BIN "${LLAMAKE_SETTINGS}" DIRECTORY)
set(CMAKE_C_COMPILER "${LLAMAKE_BIN}/cc")
set(CMAKE_CXX_COMPILER "${LLAMAKE_BIN}/c++")
set(CMAKE_ASM_COMPILER "${LLAMAKE_BIN}/cc")
set(CMAKE_AR "${LLAMAKE_BIN}/ar" CACHE FILEPATH "")
set(CMAKE_RANLIB "${LLAMAKE_BIN}/ranlib" CACHE FILEPATH "")

# Set here, so that CFLAGS and the like are not read from the environment.
foreach(kind IN ITEMS C CXX ASM CUDA HIP RC EXE_LINKER)
    set(CMAKE_${kind}_FLAGS "" CACHE STRING "")
endforeach()

# zig's driver supports neither.
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
