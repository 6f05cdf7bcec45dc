# Part of llamake. Has llama.cpp build the BoringSSL in LLAMAKE_TLS, instead of downloading one.

if(PROJECT_NAME STREQUAL "BoringSSL")
    # The second reading, from BoringSSL's project(). Here the options reach its files alone, so ccache still
    # knows those of llama.cpp.
    llamake_hide_folder("${LLAMAKE_TLS}")
    return()
endif()

set(CMAKE_PROJECT_BoringSSL_INCLUDE "${CMAKE_CURRENT_LIST_FILE}")
set(LLAMA_BUILD_BORINGSSL ON)
set(FETCHCONTENT_SOURCE_DIR_BORINGSSL "${LLAMAKE_TLS}")

function(llamake_check_tls)
    if(NOT TARGET ssl)
        message(FATAL_ERROR "`tls` is on, but this llama.cpp did not take BoringSSL. Use a newer source, or set `tls: false`.")
    endif()
endfunction()

cmake_language(DEFER CALL llamake_check_tls)
