find_package(Vulkan COMPONENTS glslc REQUIRED)
execute_process(
    COMMAND ${Vulkan_GLSLC_EXECUTABLE} -o - -fshader-stage=compute --target-env=vulkan1.3
        "${CMAKE_CURRENT_SOURCE_DIR}/vulkan-shaders/feature-tests/matrices.comp"
    OUTPUT_QUIET ERROR_VARIABLE complaint)

add_executable(vulkan-shaders-gen vulkan-shaders/generator.c)
set_target_properties(vulkan-shaders-gen PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/Release")
if(complaint MATCHES "extension not supported")
    message(STATUS "GL_KHR_cooperative_matrix not supported by glslc")
else()
    target_compile_definitions(vulkan-shaders-gen PRIVATE MATRICES)
endif()

add_library(ggml-vulkan backend.cpp)
target_link_libraries(ggml-vulkan PRIVATE Vulkan::Vulkan)
