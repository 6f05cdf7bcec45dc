# Which of a preset's CPU flags each file of ggml-cpu is compiled with.

# The words of LLAMA_INSTALL_FLAGS, as the compiler gets them.
function(llamake_feature_flags result)
    # clang takes SVE with SME for SVE2, and emits that outside streaming mode. llama.cpp has no SME code to lose.
    string(REPLACE "+sve+sme" "+sve" flags "${LLAMA_INSTALL_FLAGS}")
    if(NOT LLAMAKE_IS_ZIG)
        # The lattice has zig's spelling.
        string(REPLACE "-march=x86_64" "-march=x86-64" flags "${flags}")
        string(REPLACE "x86-64_v" "x86-64-v" flags "${flags}")
        string(REGEX REPLACE "-mcpu=generic\\+v([0-9])_([0-9])a" "-march=armv\\1.\\2-a" flags "${flags}")
        string(REGEX REPLACE "-mcpu=generic\\+v([0-9])a" "-march=armv\\1-a" flags "${flags}")
        string(REPLACE "+fullfp16" "+fp16" flags "${flags}")
    endif()
    separate_arguments(flags UNIX_COMMAND "${flags}")
    set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# The files that a file may include from beside it or from `folders`. Many sources share a header, so each answer is kept.
function(llamake_includes result file folders)
    string(SHA1 key "${file};${folders}")
    get_property(is_known GLOBAL PROPERTY llamake_includes_${key} SET)
    if(NOT is_known)
        cmake_path(GET file PARENT_PATH beside)
        # Only lines are read, since the trace of this run would hold each whole text that a command is given.
        file(STRINGS "${file}" lines REGEX "#[ \t]*include" ENCODING UTF-8)
        string(REGEX MATCHALL "#[ \t]*include[ \t]*[\"<][^\">;]+" names "${lines}")
        list(TRANSFORM names REPLACE "^[^\"<]*[\"<]" "")
        set(found "")
        foreach(name IN LISTS names)
            foreach(folder IN LISTS beside folders)
                cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY "${folder}" NORMALIZE OUTPUT_VARIABLE path)
                if(EXISTS "${path}" AND NOT IS_DIRECTORY "${path}")
                    list(APPEND found "${path}")
                endif()
            endforeach()
        endforeach()
        list(REMOVE_DUPLICATES found)
        set_property(GLOBAL PROPERTY llamake_includes_${key} "${found}")
    endif()
    get_property(found GLOBAL PROPERTY llamake_includes_${key})
    set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Whether the pattern matches in a file, or in any that it may include.
function(llamake_mentions result file pattern folders)
    set(${result} FALSE PARENT_SCOPE)
    set(pending "${file}")
    set(seen "")
    while(pending)
        list(POP_FRONT pending file)
        if(file IN_LIST seen OR NOT EXISTS "${file}" OR IS_DIRECTORY "${file}")
            continue()
        endif()
        list(APPEND seen "${file}")
        string(SHA1 key "${file};${pattern}")
        get_property(length GLOBAL PROPERTY llamake_matches_${key})
        if("${length}" STREQUAL "")
            set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
            file(STRINGS "${file}" line REGEX "${pattern}" LIMIT_COUNT 1)
            string(LENGTH "${line}" length)
            set_property(GLOBAL PROPERTY llamake_matches_${key} ${length})
        endif()
        if(length)
            set(${result} TRUE PARENT_SCOPE)
            return()
        endif()
        llamake_includes(included "${file}" "${folders}")
        list(APPEND pending ${included})
    endwhile()
endfunction()

# An older ggml has no option GGML_SSE42, and always does what that option does. A preset without SSE 4.2 would fail its audit.
function(llamake_turn_sse42_off target)
    get_property(macros TARGET ${target} PROPERTY COMPILE_DEFINITIONS)
    if(GGML_SSE42 OR NOT "GGML_SSE42" IN_LIST macros)
        return()
    endif()
    get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
    list(REMOVE_ITEM macros GGML_SSE42)
    list(REMOVE_ITEM options -msse4.2)
    set_target_properties(${target} PROPERTIES COMPILE_DEFINITIONS "${macros}" COMPILE_OPTIONS "${options}")
endfunction()

# Gives `flags` to those files of the target that mention a macro whose name ends in one of `endings`.
function(llamake_give_where_tested target flags endings)
    if(NOT flags OR LLAMAKE_KERNEL_FLAGS_FOR_ALL)
        target_compile_options(${target} PRIVATE ${flags})
        return()
    endif()

    # A macro's name, or a piece from which `##` could paste one.
    set(macros "(${endings})__|__(AVX(512)?|AMX_?) *[,#)]")
    # The search below cannot follow every #include, so compile/cmake.py checks it against what the compiler read.
    list(GET flags 0 first)
    file(APPEND "${CMAKE_BINARY_DIR}/llamake/withheld.txt" "${first}\t${macros}\n")

    get_target_property(home ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    get_property(folders TARGET ${target} PROPERTY INCLUDE_DIRECTORIES)
    list(APPEND folders "${home}/../include") # ggml's public headers, which it gets from ggml-base
    list(FILTER sources EXCLUDE REGEX "\\.h$")
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${home}" NORMALIZE)
        llamake_mentions(is_tested "${source}" "${macros}" "${folders}")
        if(is_tested)
            set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${flags})
        endif()
    endforeach()
endfunction()

# VNNI, VBMI and AMX pay off only in kernels written for them, so a file gets these flags only if it tests one's macro.
# Presets that differ in these alone then have the same command for most files, and ccache compiles those once.
function(llamake_give_features target flags)
    set(product_features "^-m(avx.*vnni|amx-)")
    set(product_flags "${flags}")
    list(FILTER product_flags INCLUDE REGEX "${product_features}")
    set(vbmi_flag "${flags}")
    list(FILTER vbmi_flag INCLUDE REGEX "^-mavx512vbmi")
    list(FILTER flags EXCLUDE REGEX "${product_features}|^-mavx512vbmi")
    llamake_turn_sse42_off(${target})
    target_compile_options(${target} PRIVATE ${flags})
    llamake_give_where_tested(${target} "${product_flags}" "VNNI[A-Z0-9]*|AMX_[A-Z0-9]+")
    # A kernel that tests only VNNI gets no VBMI: clang would split each of its 512-bit permutations into two or three.
    # A kernel for AMX may use VBMI without a test, since every CPU with AMX has it.
    llamake_give_where_tested(${target} "${vbmi_flag}" "VBMI|AMX_[A-Z0-9]+")
    llamake_applied(features)
endfunction()

# Before each product with K-quant weights, one thread rounds the activations in ggml-base's quantize_row_q8_K_ref,
# which is slower without AVX. So ggml-cpu, which is linked first, gets a copy of that file to compile with its flags.
# Multiplications stay unfused, so that `llama quantize` writes the same bytes on every x86_64 preset.
# The variant without AVX gets it too, so that `any` never links ggml-base's copy, with a second set of its tables.
function(llamake_copy_quantizers target)
    if(NOT LLAMAKE_ARCH STREQUAL "x86_64" OR NOT TARGET ggml-base)
        return()
    endif()
    get_target_property(home ggml-base SOURCE_DIR)
    get_target_property(sources ggml-base SOURCES)
    list(FILTER sources INCLUDE REGEX "quants[^/]*\\.(c|cpp)$")
    if(NOT "ggml-quants.c" IN_LIST sources)
        if(sources)
            llamake_missed(quantizers "ggml-base has no ggml-quants.c")
        endif()
        return()
    endif()
    set(source "${home}/ggml-quants.c")
    target_sources(${target} PRIVATE "${source}")
    # The copy gets ggml-base's macros and include folders in the place of ggml-cpu's, so that it means the same.
    set(in_copy "$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>")
    set(undefined "$<LIST:TRANSFORM,$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,REPLACE,^([^=]+).*,-U\\1>")
    set(defined "$<LIST:TRANSFORM,$<TARGET_PROPERTY:ggml-base,COMPILE_DEFINITIONS>,PREPEND,-D>")
    set(by_option "$<FILTER:$<TARGET_PROPERTY:ggml-base,COMPILE_OPTIONS>,INCLUDE,^-[DU].>")
    foreach(options IN ITEMS -ffp-contract=off "${undefined}" "${defined}" "${by_option}")
        set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS "$<${in_copy}:${options}>")
    endforeach()
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY
        INCLUDE_DIRECTORIES "$<${in_copy}:$<TARGET_PROPERTY:ggml-base,INCLUDE_DIRECTORIES>>")
    llamake_applied(quantizers)
endfunction()

# zig's driver gives clang -O2 for -O3. tinyBLAS then stores its sums to the stack in the inner loop.
function(llamake_optimise_fully target)
    if(NOT LLAMAKE_IS_ZIG)
        return()
    endif()
    get_target_property(home ${target} SOURCE_DIR)
    get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
    foreach(name IN ITEMS C_FLAGS C_FLAGS_RELEASE CXX_FLAGS CXX_FLAGS_RELEASE)
        get_directory_property(flags DIRECTORY "${home}" DEFINITION CMAKE_${name})
        list(APPEND options "${flags}")
    endforeach()
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${home}" NORMALIZE)
        foreach(name IN ITEMS COMPILE_OPTIONS COMPILE_FLAGS)
            get_property(flags SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY ${name})
            list(APPEND options "${flags}")
        endforeach()
    endforeach()
    if(NOT ";${options}" MATCHES "[; :]-O3")
        return()
    elseif(";${options}" MATCHES "[; :](-O[012sgz])")
        llamake_missed(optimisation "the source or cmake_args asks for ${CMAKE_MATCH_1} in ggml-cpu, which -O3 would override")
    else()
        target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:-Xclang -O3>")
        llamake_applied(optimisation)
    endif()
endfunction()

# Reports a tuned file that has moved. `pattern` matches the files that would show the source to have such kernels.
function(llamake_check_tuned target flags flag name pattern)
    get_target_property(sources ${target} SOURCES)
    list(TRANSFORM sources REPLACE "^.*/ggml/src/" "")
    list(FILTER sources INCLUDE REGEX "${pattern}")
    if(flag IN_LIST flags AND sources AND NOT name IN_LIST sources)
        llamake_missed(tuning "ggml-cpu has no ${name}, for which some of it is meant")
    endif()
endfunction()

# docs/benchmarks.md, "Inference", has what these gain.
function(llamake_tune_kernels target flags)
    # The kernels take no text from outside, and some are called for every few numbers.
    target_compile_options(${target} PRIVATE -fno-stack-protector)
    llamake_applied(tuning)
    if(NOT LLAMAKE_ARCH STREQUAL "x86_64" OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
        return()
    endif()
    target_compile_options(${target} PRIVATE -fomit-frame-pointer)
    get_target_property(home ${target} SOURCE_DIR)
    llamake_check_tuned(${target} "${flags}" -mamx-int8 ggml-cpu/amx/mmq.cpp "amx/|mmq")
    # Unrolling the AMX kernels' loops overwhelms clang.
    set_property(SOURCE "${home}/ggml-cpu/amx/mmq.cpp" TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
        -fno-unroll-loops)
    # On a Zen 5, a product's short inner loop loses a fifth of its speed if it starts late in a line of the cache.
    if(CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 14)
        set_property(SOURCE "${home}/ggml-cpu/arch/x86/quants.c" TARGET_DIRECTORY ${target} APPEND PROPERTY
            COMPILE_OPTIONS -mllvm -x86-experimental-pref-innermost-loop-alignment=6)
    endif()
    if(NOT "-mavx2" IN_LIST flags)
        return()
    endif()
    llamake_check_tuned(${target} "${flags}" -mavx2 ggml-cpu/llamafile/sgemm.cpp "llamafile|sgemm|tinyblas")
    set(options -include "${LLAMAKE_RUNTIME_FIXES}/kernels.h")
    if(NOT "-mavx512f" IN_LIST flags)
        # tinyBLAS fills all 16 registers. clang's usual order of instructions needs more, so it spills in the inner loop.
        list(APPEND options -mllvm -enable-misched=false -mllvm -pre-RA-sched=list-burr)
    endif()
    set_property(SOURCE "${home}/ggml-cpu/llamafile/sgemm.cpp" TARGET_DIRECTORY ${target} APPEND PROPERTY
        COMPILE_OPTIONS ${options})
    # The search for a K-quant's scales is faster with its loops unrolled. ggml-base's copy of the file is left alone.
    set_property(SOURCE "${home}/ggml-quants.c" TARGET_DIRECTORY ${target} APPEND PROPERTY
        COMPILE_OPTIONS "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:-mllvm$<SEMICOLON>-unroll-threshold=1000>")
endfunction()
