# The CPU feature lattice. Every feature set that satisfies all rules gets a preset.
#
#   features          all features, in the order of their compiler flags
#   bit_order         the order of their bits in a code; features left out follow, so codes stay valid
#   architectural     `a: [b]` means that a implies b on every CPU; codes leave out what these imply
#   observed          the same, but only for the CPUs seen so far
#   baselines         the first feature here that a set has gives its baseline, else default_baseline
#   flags             zig's spelling; {} stands for the baseline or the feature
#   usefulness        breaks ties in the best fit: the first feature that only one preset has decides
#   any               the codes whose ggml-cpu the `any` presets hold. Without this key they hold every code
#   cpuinfo           a feature's name in /proc/cpuinfo, where it differs
#   detect            how our featcode finds a feature. One with no entry for a system is never found there,
#                     and neither is any that implies it
#     cpuid           x86_64: LEAF.SUBLEAF.REGISTER.BIT
#     xcr0            with cpuid: the register states that the OS must have enabled, as a mask
#     hwcap, hwcap2   aarch64 Linux and FreeBSD: its bit in AT_HWCAP or AT_HWCAP2
#     windows         aarch64 Windows: its number for IsProcessorFeaturePresent
#     sysctl          aarch64 macOS: a sysctl that is 1 if it is there; letter case matters

aarch64:
  features: [fp16, dotprod, i8mm, sve, sve2, sme]
  architectural:
    sve: [fp16]
    sve2: [sve]
    sme: [fp16]
  observed:
    i8mm: [dotprod]
    sve2: [dotprod]
    sme: [i8mm]
  baselines:
    sve2: generic+v9a
    sme: generic+v8_7a
    i8mm: generic+v8_4a
    sve: generic+v8_2a
    dotprod: generic+v8_2a
    fp16: generic+v8_2a
  default_baseline: generic
  flags:
    baseline: "-mcpu={}"
    feature: "+{}"
    spellings: {fp16: fullfp16}
  usefulness: [dotprod, i8mm, fp16, sve, sve2, sme]
  # Every mix of fp16, dotprod, i8mm and SVE; and SVE2 for Armv9. llama.cpp has no code for SME.
  any: [kk, lk, mk, nk, qk, rk, sk, uk, yk, ql]
  cpuinfo:
    fp16: asimdhp
    dotprod: asimddp
  detect:
    fp16: {hwcap: 10, windows: 67, sysctl: hw.optional.arm.FEAT_FP16}
    dotprod: {hwcap: 20, windows: 43, sysctl: hw.optional.arm.FEAT_DotProd}
    i8mm: {hwcap2: 13, windows: 66, sysctl: hw.optional.arm.FEAT_I8MM}
    sve: {hwcap: 22, windows: 46}
    sve2: {hwcap2: 1, windows: 47}
    sme: {hwcap2: 23, windows: 70, sysctl: hw.optional.arm.FEAT_SME}

x86_64:
  features: [avx, f16c, fma, avx2, bmi2, avxvnni, avxvnniint8, avx512f, avx512vl, avx512bw, avx512dq,
    avx512cd, avx512vnni, avx512vbmi, avx512bf16, avx512fp16, amx-tile, amx-int8, amx-bf16]
  bit_order: [avx, f16c, fma, avx2, bmi2, avxvnni, avxvnniint8, avx512f, avx512vl, avx512bw, avx512cd,
    avx512dq, avx512vnni, avx512vbmi, avx512bf16, avx512fp16, amx-tile, amx-int8, amx-bf16]
  architectural:
    f16c: [avx]
    fma: [avx]
    avx2: [avx]
    avxvnni: [avx2]
    avxvnniint8: [avx2]
    avx512f: [f16c, fma, avx2]
    avx512vl: [avx512f]
    avx512bw: [avx512f]
    avx512dq: [avx512f]
    avx512cd: [avx512f]
    avx512vnni: [avx512f]
    avx512vbmi: [avx512bw]
    avx512bf16: [avx512bw]
    avx512fp16: [avx512bw]
    amx-int8: [amx-tile]
    amx-bf16: [amx-tile]
  observed:
    fma: [f16c]
    avx2: [bmi2]
    bmi2: [fma, avx2]
    avxvnniint8: [avxvnni]
    avx512f: [avx512cd]
    avx512vl: [avx512dq]
    avx512bw: [avx512dq]
    avx512dq: [avx512vl, avx512bw]
    avx512vnni: [avx512dq]
    avx512bf16: [avx512vnni]
    avx512fp16: [avxvnni, avx512vbmi, avx512bf16]
    amx-tile: [amx-bf16]
    amx-bf16: [avxvnni, avx512vbmi, avx512bf16, avx512fp16, amx-int8]
  baselines:
    amx-bf16: x86_64_v4
    amx-int8: x86_64_v4
    amx-tile: x86_64_v4
    avx512bf16: x86_64_v4
    avx512vbmi: x86_64_v4
    avx512vnni: x86_64_v4
    avx512bw: x86_64_v4
    avx512dq: x86_64_v4
    avx512vl: x86_64_v4
    avx512cd: x86_64_v3
    avx512f: x86_64_v3
    avxvnniint8: x86_64_v3
    avxvnni: x86_64_v3
    bmi2: x86_64_v3
    avx2: x86_64_v3
    fma: x86_64_v2
    f16c: x86_64_v2
    avx: x86_64_v2
  default_baseline: x86_64
  flags:
    baseline: "-march={}"
    feature: " -m{}"
  usefulness: [avx, f16c, fma, avx2, bmi2, avx512f, avx512bw, avx512vl, avx512dq, avx512cd, avx512vnni,
    amx-int8, amx-tile, avxvnni, avx512bf16, avx512vbmi, avxvnniint8, amx-bf16, avx512fp16]
  any:
    - kkkkk  # no AVX: Nehalem, Atom
    - lkkkk  # AVX: Sandy Bridge
    - mkkkk  # F16C: Ivy Bridge
    - qkkkk  # FMA: Piledriver
    - ylkkk  # AVX2: Haswell to Comet Lake, Zen to Zen 3
    - qnkkk  # AVX-VNNI: Alder Lake
    - qrkkk  # AVX-VNNI-INT8: Lunar Lake, Sierra Forest
    - klzkk  # AVX-512: Skylake-SP
    - klzlk  # its VNNI: Cascade Lake, Ice Lake
    - klxpk  # its BF16: Cooper Lake
    - klxrk  # with VBMI: Zen 4, Zen 5
    - knxzq  # AMX: Sapphire Rapids
  cpuinfo:
    avxvnni: avx_vnni
    avxvnniint8: avx_vnni_int8
    avx512vnni: avx512_vnni
    avx512bf16: avx512_bf16
    avx512fp16: avx512_fp16
    amx-tile: amx_tile
    amx-int8: amx_int8
    amx-bf16: amx_bf16
  detect:
    avx: {cpuid: 1.0.ecx.28, xcr0: 0x6}
    f16c: {cpuid: 1.0.ecx.29, xcr0: 0x6}
    fma: {cpuid: 1.0.ecx.12, xcr0: 0x6}
    avx2: {cpuid: 7.0.ebx.5, xcr0: 0x6}
    bmi2: {cpuid: 7.0.ebx.8}
    avxvnni: {cpuid: 7.1.eax.4, xcr0: 0x6}
    avxvnniint8: {cpuid: 7.1.edx.4, xcr0: 0x6}
    avx512f: {cpuid: 7.0.ebx.16, xcr0: 0xe6}
    avx512vl: {cpuid: 7.0.ebx.31, xcr0: 0xe6}
    avx512bw: {cpuid: 7.0.ebx.30, xcr0: 0xe6}
    avx512dq: {cpuid: 7.0.ebx.17, xcr0: 0xe6}
    avx512cd: {cpuid: 7.0.ebx.28, xcr0: 0xe6}
    avx512vnni: {cpuid: 7.0.ecx.11, xcr0: 0xe6}
    avx512vbmi: {cpuid: 7.0.ecx.1, xcr0: 0xe6}
    avx512bf16: {cpuid: 7.1.eax.5, xcr0: 0xe6}
    avx512fp16: {cpuid: 7.0.edx.23, xcr0: 0xe6}
    amx-tile: {cpuid: 7.0.edx.24, xcr0: 0x60000}
    amx-int8: {cpuid: 7.0.edx.25, xcr0: 0x60000}
    amx-bf16: {cpuid: 7.0.edx.22, xcr0: 0x60000}
