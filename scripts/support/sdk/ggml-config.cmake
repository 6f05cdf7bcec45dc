# ggml's CMake package, with the target names of a plain shared build. All of them are one library.
get_filename_component(GGML_LIB_DIR "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
get_filename_component(GGML_INCLUDE_DIR "${GGML_LIB_DIR}/../include" ABSOLUTE)
set(GGML_VERSION "@version@")
set(GGML_SHARED_LIB ON)
set(GGML_AVAILABLE_BACKENDS "@backends@")

if(NOT TARGET ggml::ggml)
    add_library(ggml::ggml SHARED IMPORTED)
    set_target_properties(ggml::ggml PROPERTIES
        IMPORTED_LOCATION "${GGML_LIB_DIR}/@file@"
        INTERFACE_INCLUDE_DIRECTORIES "${GGML_INCLUDE_DIR}"
        INTERFACE_COMPILE_DEFINITIONS "LLAMA_SHARED;GGML_SHARED;GGML_BACKEND_SHARED")
    if(WIN32)
        set_property(TARGET ggml::ggml PROPERTY IMPORTED_IMPLIB "${GGML_LIB_DIR}/llama.lib")
    endif()
    foreach(_ggml_name IN ITEMS all ggml-base ${GGML_AVAILABLE_BACKENDS})
        add_library(ggml::${_ggml_name} INTERFACE IMPORTED)
        set_property(TARGET ggml::${_ggml_name} PROPERTY INTERFACE_LINK_LIBRARIES ggml::ggml)
    endforeach()
endif()
