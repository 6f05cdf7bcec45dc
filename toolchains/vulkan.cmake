# Part of llamake. zig, with the Vulkan headers, glslc, and a stub of the loader to link against.
include("${CMAKE_CURRENT_LIST_DIR}/cross.cmake")

get_property(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT GGML_VULKAN OR in_try_compile)
    return()
endif()

# A headers tool is an installation prefix, or its include folder.
foreach(tool IN ITEMS VULKAN_HEADERS SPIRV_HEADERS)
    set(${tool} "${LLAMAKE_TOOL_${tool}}")
    if(IS_DIRECTORY "${${tool}}/include")
        string(APPEND ${tool} "/include")
    endif()
endforeach()

set(Vulkan_INCLUDE_DIR "${VULKAN_HEADERS}" CACHE PATH "" FORCE)
set(Vulkan_GLSLC_EXECUTABLE "${LLAMAKE_TOOL_GLSLC}" CACHE FILEPATH "" FORCE)
set(GGML_VULKAN_SHADERS_GEN_TOOLCHAIN "${LLAMAKE_BIN}/host/toolchain.cmake" CACHE FILEPATH "" FORCE)

set(SPIRV-Headers_DIR "${LLAMAKE_BIN}" CACHE PATH "" FORCE)
file(CONFIGURE OUTPUT "${LLAMAKE_BIN}/SPIRV-HeadersConfig.cmake" @ONLY CONTENT [[
add_library(SPIRV-Headers::SPIRV-Headers INTERFACE IMPORTED)
target_include_directories(SPIRV-Headers::SPIRV-Headers INTERFACE "${SPIRV_HEADERS}")
]])
file(CONFIGURE OUTPUT "${GGML_VULKAN_SHADERS_GEN_TOOLCHAIN}" @ONLY CONTENT [[
set(LLAMAKE_SETTINGS "${CMAKE_CURRENT_LIST_DIR}/settings.cmake")
include("${LLAMAKE_SETTINGS}")
include("${LLAMAKE_WORKFLOW}/toolchains/base.cmake")
]])

# The stub has the name of the real loader and the functions of core Vulkan, which every loader exports.
set(stub_linux libvulkan.so)
set(stub_windows libvulkan-1.a)
set(Vulkan_LIBRARY "${CMAKE_BINARY_DIR}/${stub_${LLAMAKE_OS}}" CACHE FILEPATH "" FORCE)
if(NOT EXISTS "${Vulkan_LIBRARY}")
    file(STRINGS "${VULKAN_HEADERS}/vulkan/vulkan_core.h" functions REGEX "VKAPI_CALL vk[A-Za-z0-9]*[a-z][0-9]*\\(")
    list(TRANSFORM functions REPLACE ".*VKAPI_CALL (vk[A-Za-z0-9]+).*" "\\1")
    if(LLAMAKE_OS STREQUAL "windows")
        list(JOIN functions "\n" text)
        file(WRITE "${LLAMAKE_BIN}/vulkan.def" "LIBRARY vulkan-1.dll\nEXPORTS\n${text}\n")
        set(machine_x86_64 i386:x86-64)
        set(machine_aarch64 arm64)
        execute_process(COMMAND ./dlltool -m ${machine_${LLAMAKE_ARCH}} -d vulkan.def -l "${Vulkan_LIBRARY}"
            WORKING_DIRECTORY "${LLAMAKE_BIN}" COMMAND_ERROR_IS_FATAL ANY)
    else()
        llamake_stub("${Vulkan_LIBRARY}" libvulkan.so.1 "${functions}")
    endif()
endif()
