# Part of llamake. ROCm's own clang for every file; toolchains.py finds it within `tools.rocm`.
include("${CMAKE_CURRENT_LIST_DIR}/base.cmake")
include_guard(GLOBAL)

# clang tells kernel files apart by a hash of their path and command, which would enter the binary.
function(llamake_name_kernel_files)
    if(TARGET ggml-hip)
        get_target_property(folder ggml-hip SOURCE_DIR)
        get_target_property(sources ggml-hip SOURCES)
        list(FILTER sources INCLUDE REGEX "\\.cu$")
        foreach(source IN LISTS sources)
            cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
            file(RELATIVE_PATH name "${folder}" "${source}")
            set_property(SOURCE "${source}" TARGET_DIRECTORY ggml-hip APPEND PROPERTY COMPILE_OPTIONS "-cuid=${name}")
        endforeach()
    endif()
endfunction()

cmake_language(DEFER CALL llamake_name_kernel_files)
