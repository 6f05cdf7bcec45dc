# Part of llamake. zig for any system. A build for this machine counts as a cross build too, so that
# nothing in it depends on the machine.
include("${CMAKE_CURRENT_LIST_DIR}/base.cmake")

set(LLAMAKE_IS_ZIG ON)
set(CMAKE_SYSTEM_NAME ${LLAMAKE_SYSTEM})
set(CMAKE_SYSTEM_PROCESSOR ${LLAMAKE_ARCH})

# The build machine's libraries and headers are never found.
set(CMAKE_FIND_ROOT_PATH "${LLAMAKE_BIN}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind IN ITEMS LIBRARY INCLUDE PACKAGE)
    set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

if(LLAMAKE_OS STREQUAL "windows")
    set(CMAKE_RC_COMPILER "${LLAMAKE_BIN}/rc")
    set(CMAKE_RC_COMPILE_OBJECT "<CMAKE_RC_COMPILER> /:auto-includes none /fo <OBJECT> -- <SOURCE>")
endif()

# FindCUDAToolkit looks within the toolkit. cuda.cmake then puts the target's libraries in the place of those.
list(APPEND CMAKE_FIND_ROOT_PATH ${LLAMAKE_TOOL_CUDA})

# Makes a shared library to link against, with the name and the functions of a driver's.
function(llamake_stub path name functions)
    list(JOIN functions "(void) {}\nvoid " text)
    file(WRITE "${LLAMAKE_BIN}/stub.c" "void ${text}(void) {}\n")
    execute_process(COMMAND ./cc -no-pie -fno-stack-protector -shared -nostdlib -Wl,-soname,${name} stub.c -o "${path}"
        WORKING_DIRECTORY "${LLAMAKE_BIN}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()
