# Part of llamake. On Linux: the size of a thread's stack, random seeds, and the default number of threads.

# A library leaves that size to the program that loads it.
if(NOT program STREQUAL "llamake-sdk")
    llamake_add_support(${program} stacks.c)
endif()

if(LLAMAKE_IS_ZIG AND NOT LLAMAKE_HAS_GLIBC)
    llamake_add_support(${program} entropy.cpp)
endif()

# llama.cpp's function for that number, under the name that it has in this source.
foreach(target IN LISTS targets)
    if(LLAMAKE_ONLY_TARGET OR NOT target MATCHES "^(llama-)?common$")
        continue()
    endif()
    get_target_property(home ${target} SOURCE_DIR)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "^[^$]*\\.cpp$")
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${home}" NORMALIZE)
        set(definition "")
        if(EXISTS "${source}")
            file(STRINGS "${source}" definition REGEX "^int32_t [a-z_]*cpu_get_num_math\\(\\) *{")
        endif()
        if(definition MATCHES "[a-z_]*cpu_get_num_math")
            set(name "${CMAKE_MATCH_0}")
            string(LENGTH "${name}" length)
            llamake_add_support(${target} threads.cpp)
            set_property(SOURCE "${source}" "${LLAMAKE_SUPPORT}/threads.cpp" TARGET_DIRECTORY ${target} APPEND PROPERTY
                COMPILE_DEFINITIONS "LLAMAKE_THREADS=${name}" "LLAMAKE_THREADS_SYMBOL=\"_Z${length}${name}v\"")
            set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY
                COMPILE_OPTIONS -include "${LLAMAKE_SUPPORT}/threads.h")
        endif()
    endforeach()
endforeach()
