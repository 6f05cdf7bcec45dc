# Part of llamake. On Linux: the size of a thread's stack, random seeds, and the default number of threads.

if(LLAMAKE_IS_ZIG AND NOT LLAMAKE_HAS_GLIBC)
    llamake_add_support(${program} entropy.cpp)
    llamake_applied(entropy)
endif()

# A library leaves the size of stacks to the program that loads it.
if(NOT program STREQUAL "llamake-sdk")
    llamake_add_support(${program} stacks.c)
    llamake_applied(stacks)
endif()

# llama.cpp's function for that number, under the name that it has in this source.
function(llamake_cap_threads target)
    set(blank "[ \t\r\n]")
    get_target_property(home ${target} SOURCE_DIR)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "^[^$]*\\.(cpp|cc|cxx)$")
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${home}" NORMALIZE)
        if(NOT EXISTS "${source}")
            continue()
        endif()
        file(READ "${source}" text)
        if("\n${text}" MATCHES "\nint(32_t)?${blank}+([a-z_]*cpu_get_num_math)${blank}*\\(${blank}*(void)?${blank}*\\)${blank}*{")
            set(name "${CMAKE_MATCH_2}")
            string(LENGTH "${name}" length)
            llamake_add_support(${target} threads.cpp)
            set_property(SOURCE "${source}" "${LLAMAKE_SUPPORT}/threads.cpp" TARGET_DIRECTORY ${target} APPEND PROPERTY
                COMPILE_DEFINITIONS "LLAMAKE_THREADS=${name}" "LLAMAKE_THREADS_SYMBOL=\"_Z${length}${name}v\"")
            set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY
                COMPILE_OPTIONS -include "${LLAMAKE_SUPPORT}/threads.h")
            set(is_capped ON PARENT_SCOPE)
            return()
        endif()
    endforeach()
endfunction()

set(is_capped OFF)
set(libraries "${targets}")
list(FILTER libraries INCLUDE REGEX "common")
foreach(target IN LISTS libraries)
    llamake_cap_threads(${target})
endforeach()

# The SDK holds none of those libraries.
if(libraries AND NOT program STREQUAL "llamake-sdk")
    if(is_capped)
        llamake_applied(threads)
    else()
        list(JOIN libraries " or " text)
        llamake_missed(threads "no file of ${text} defines `int32_t cpu_get_num_math()` at the start of a line")
    endif()
endif()
