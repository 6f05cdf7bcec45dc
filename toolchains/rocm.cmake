# Part of llamake. ROCm's own clang, for the host code and the kernels alike.
include("${CMAKE_CURRENT_LIST_DIR}/base.cmake")
