# Part of llamake. Links ggml-cuda with the files in LLAMAKE_BLAS in the place of cuBLAS.

foreach(property IN ITEMS LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
    get_property(libraries TARGET ggml-cuda PROPERTY ${property})
    list(FILTER libraries EXCLUDE REGEX "CUDA::cublas")
    set_property(TARGET ggml-cuda PROPERTY ${property} "${libraries}")
endforeach()
target_link_libraries(ggml-cuda PRIVATE ${CMAKE_DL_LIBS})

# Copies, so that the compiler sees them at the same place wherever llamake is installed.
get_target_property(folder ggml-cuda BINARY_DIR)
foreach(name IN ITEMS kernels.h kernels.cu blas.cpp)
    configure_file("${LLAMAKE_BLAS}/${name}" "${folder}/llamake/${name}" COPYONLY)
    target_sources(ggml-cuda PRIVATE "${folder}/llamake/${name}")
endforeach()
