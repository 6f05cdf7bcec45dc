#!/bin/sh
# Runs a compile command. A batch (toolchains/batches.cmake) that has an error becomes an empty object, and the
# header that this writes beside it has its files compiled one by one. So an error is reported for its own file.
for source in "$@"; do :; done
case $source in
*.batch.cpp) ;;
*) exec "$@" ;;
esac

if "$@" 2> "$source.log"; then
    : > "$source.h"
elif grep -q ':[0-9][0-9]*: \(fatal \)\{0,1\}error: ' "$source.log"; then
    echo "$source does not compile as one file, so its files are compiled apart"
    echo '#define LLAMAKE_APART' > "$source.h"
    exec "$@" -DLLAMAKE_APART
else
    # A compiler that was killed, or a full disk, must not change the bytes of the result.
    cat "$source.log" >&2
    exit 1
fi
