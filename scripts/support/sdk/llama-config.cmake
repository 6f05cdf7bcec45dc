# llama.cpp's CMake package, with the target names of a plain shared build. All of them are one library.
include("${CMAKE_CURRENT_LIST_DIR}/../ggml/ggml-config.cmake")
set(LLAMA_VERSION "@version@")
set(LLAMA_SHARED_LIB ON)
set(LLAMA_INCLUDE_DIR "${GGML_INCLUDE_DIR}")
set(LLAMA_LIB_DIR "${GGML_LIB_DIR}")

foreach(_llama_name IN ITEMS llama mtmd)
    if(NOT TARGET ${_llama_name})
        add_library(${_llama_name} INTERFACE IMPORTED)
        set_property(TARGET ${_llama_name} PROPERTY INTERFACE_LINK_LIBRARIES ggml::ggml)
    endif()
endforeach()
