# The target `probe`, for the backend in LLAMA_INSTALL_PROBE. It needs a C compiler and no SDK.

if(NOT LLAMA_INSTALL_PROBE MATCHES "^(vulkan|cuda|rocm)$")
  message(FATAL_ERROR "LLAMA_INSTALL_PROBE is \"${LLAMA_INSTALL_PROBE}\"; it must be vulkan, cuda or rocm")
endif()

add_executable(probe probe.c driver.c ${LLAMA_INSTALL_PROBE}.c)
set_target_properties(probe PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON)
target_link_libraries(probe PRIVATE ${CMAKE_DL_LIBS})

if(LLAMA_INSTALL_PROBE STREQUAL "cuda")
  string(REGEX REPLACE "[ ;,]+" "," archs "${LLAMA_INSTALL_PROBE_ARCHS}")
  if(NOT archs MATCHES "^[1-9][0-9][0-9]?[af]?(,[1-9][0-9][0-9]?[af]?)*$")
    message(FATAL_ERROR "LLAMA_INSTALL_PROBE_ARCHS is \"${LLAMA_INSTALL_PROBE_ARCHS}\"; "
                        "it must list the built CUDA architectures, as in 75,80,90a")
  endif()
  string(REPLACE "," "\",\"" archs "${archs}")
  target_compile_definitions(probe PRIVATE "PROBE_ARCHS=\"${archs}\"")
endif()
