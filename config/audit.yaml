# What the audit holds a binary to. docs/contributing/audit.md describes each key.
# A glob over presets that ends in @gcc or @hipcc matches only a binary that this compiler builds, in place of zig.
# Instruction sets have iced's names on x86_64, and those of LLVM's conditions, less "Has", on aarch64.

format: 1

architectures:
  x86_64:
    always: [intel8086, intel186, intel286, intel386, intel486, x64, fpu, fpu287, fpu387, cmov, cx8, cpuid, fxsr,
      mmx, sse, sse2, clfsh, multibytenop, pause, syscall, tsc]

    features:
      avx: {fast_path: "*"}
      f16c: {fast_path: "*"}
      fma: {fast_path: "*"}
      avx2: {fast_path: "*"}
      bmi2: {fast_path: "*", minor: only the IQ1 kernels have code for it}
      avxvnni: {fast_path: vpdpbusd, unless: avx512vnni}
      avxvnniint8: {fast_path: vpdpbssd}
      avx512f: {fast_path: "*"}
      avx512vl: {no_code: it only widens the choice of registers for other features}
      avx512bw: {fast_path: "*", macro: __AVX512BW__}
      avx512dq: {fast_path: "*"}
      avx512cd: {no_code: llama.cpp has no code for it}
      avx512vnni: {fast_path: "vpdp*"}
      avx512vbmi: {fast_path: "*", needs: avx512vl, macro: __AVX512VBMI__, minor: only recent sources have code for it}
      avx512bf16: {fast_path: vdpbf16ps}
      avx512fp16: {fast_path: "*", macro: __AVX512FP16__}
      amx-tile:
        fast_path: tileloadd
        macro: __AMX_INT8__
        needs: [amx-int8, avx512vnni]
        no_code_on: &no_amx
          freebsd: llama.cpp turns AMX on for Linux and Windows alone, so the AVX-512 kernels do its work
      amx-int8: {fast_path: "tdpb*", macro: __AMX_INT8__, needs: avx512vnni, no_code_on: *no_amx}
      amx-bf16: {no_code: llama.cpp has no code for it}

    baselines:
      x86_64_v2:
        reason: every CPU with AVX has these
        sets: [sse3, ssse3, sse4_1, sse4_2, popcnt, cmpxchg16b, sahf]
      x86_64_v3:
        reason: every CPU with AVX2 and BMI2 has these
        extends: x86_64_v2
        sets: [bmi1, lzcnt, movbe, xsave]
      x86_64_v4:
        reason: it adds only features that codes record
        extends: x86_64_v3
        sets: []

    exceptions:
      - mnemonics: tzcnt
        reason: a CPU without BMI1 runs tzcnt as bsf, and compilers use it only where the two agree
      - mnemonics: [endbr64, endbr32, rdsspd, rdsspq]
        reason: a CPU without CET runs its markers as no-ops
      - mnemonics: [incsspd, incsspq]
        reason: unwinders pop the shadow stack only after rdssp has shown that there is one
      - mnemonics: xgetbv
        reason: feature detection reads XCR0 only after CPUID has reported OSXSAVE
      - mnemonics: lzcnt
        text: 'lzcnt r([a-z]+|\d+), .*'
        at_most: 100
        reason: miniaudio's FLAC decoder uses the 64-bit lzcnt only after CPUID has reported it
      - presets: "*-windows-*"
        sets: sahf
        reason: MinGW's libm uses sahf, which 64-bit Windows has required since 8.1

  aarch64:
    # Plain Armv8.0, with floating point and NEON, needs no set.
    always: []

    # "sve_or_sme" counts as SVE: with SME alone it runs only in streaming mode, which llama.cpp never enters.
    features:
      fp16: {sets: fullfp16, fast_path: "*", unless: sve}
      dotprod: {fast_path: sdot}
      i8mm: {sets: matmulint8, fast_path: smmla}
      sve: {sets: [sve, sve_or_sme], fast_path: "*"}
      sve2: {sets: [sve2, sve2_or_sme, sve2_or_sme2], fast_path: "*", macro: __ARM_FEATURE_SVE2}
      sme:
        sets: [sme, sve2p1_or_sme]
        no_code: llama.cpp has code for it only through KleidiAI, which is not built

    baselines:
      generic+v8_2a:
        reason: Armv8.2 requires these, and no CPU before it has a feature of the lattice
        sets: [v8_1a, v8_2a, crc, lse, rdm, lor, ras]
      generic+v8_4a:
        reason: Armv8.4 requires these
        extends: generic+v8_2a
        sets: [v8_3a, v8_4a, complxnum, js, pauth, rcpc, rcpc_immo, flagm]
      generic+v8_5a:
        reason: Armv8.5 requires these
        extends: generic+v8_4a
        sets: [v8_5a, altnzcv, frint3264, sb]
      generic+v8_7a:
        reason: Armv8.7 requires these
        extends: generic+v8_5a
        sets: [v8_6a, v8_7a, bf16, wfxt, xs]
      generic+v9a:
        reason: Armv9.0 includes Armv8.5
        extends: generic+v8_5a
        sets: [v9_0a]
      apple-m1:
        reason: the chip has these
        extends: generic+v8_5a
        sets: [fullfp16, fp16fml, dotprod, aes, sha2, sha3]
      apple-m2:
        reason: the chip has these
        extends: apple-m1
        sets: [v8_6a, bf16, matmulint8]
      apple-m3:
        reason: the chip has those of the M2
        extends: apple-m2
        sets: []
      apple-m4:
        reason: the chip has these
        extends: apple-m3
        sets: [v8_7a, wfxt, xs, sme, sme2, smef64f64, smei16i64]

    exceptions:
      - sets: lse
        after: "cbz w(16|17), .*"
        reason: outline atomics use LSE only after testing a flag that start-up sets from HWCAP
      - text: 'str za\[w15, 0\], \[x16\]|addsvl x16, x16, #(0x)?1|smstop za'
        at_most: 6
        reason: the unwinder turns SME's ZA off only where HWCAP reports SME
      - text: 'cntd x\d+'
        at_most: 32
        reason: the unwinder reads the vector length only for a frame that holds SVE registers
      - mnemonics: stg
        at_most: 4
        reason: the unwinder clears memory tags only in a frame that was tagged
      - sets: gcs
        at_most: 32
        reason: the unwinder touches the guarded control stack only after chkfeat has shown that it is on

# What a binary may need of its system. A rule under `linking`, here or in a backend's audit.yaml, `extends` one of these.
systems:
  static_elf:
    protections: &elf [aslr, dep, relro, stack_protector, stack_size, build_id]
  glibc: &glibc
    loaders: [/lib64/ld-linux-x86-64.so.2, /lib/ld-linux-aarch64.so.1]
    glibc: "2.28"
    protections: *elf
    libraries: &libc ["lib[cm].so.6", libdl.so.2, libpthread.so.0, librt.so.1, libutil.so.1, libresolv.so.2,
      "ld-linux-*"]
  glibc_and_libstdcxx:
    <<: *glibc
    libraries: [*libc, libstdc++.so.6, libgcc_s.so.1]
  windows:
    protections: [aslr, dep, stack_protector, stack_size]
    libraries: ["api-ms-win-*.dll", advapi32.dll, bcrypt.dll, crypt32.dll, dbghelp.dll, iphlpapi.dll,
      kernel32.dll, msvcrt.dll, ntdll.dll, ole32.dll, psapi.dll, secur32.dll, shell32.dll, shlwapi.dll,
      ucrtbase.dll, user32.dll, userenv.dll, winmm.dll, ws2_32.dll]
  freebsd:
    protections: *elf
    loaders: /libexec/ld-elf.so.1
    libraries: [libc.so.7, libm.so.5, libthr.so.3, libdl.so.1, librt.so.1, "libutil.so.*", libexecinfo.so.1,
      libsys.so.7, ld-elf.so.1]
  macos:
    libraries: ["/usr/lib/*", "/System/Library/Frameworks/*"]

# The first glob that matches gives the rule. Any product but `llama` stands after the preset, as in ...-any+sdk.
# A preset that no glob here matches takes its rule, and further exceptions, from the audit.yaml in its backend's folder.
linking:
  "*-linux-*-probe": {extends: glibc}
  "*-windows-*-probe": {extends: windows}
