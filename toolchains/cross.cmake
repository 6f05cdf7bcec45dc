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
