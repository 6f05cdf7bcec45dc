# The CPU feature lattice. Every feature set that satisfies all rules gets a preset.
#
#   features          all features, in the order of their compiler flags
#   bit_order         the order of their bits in a code; features left out follow, so codes stay valid
#   architectural     `a: [b]` means that a implies b on every CPU; codes leave out what these imply
#   observed          the same, but only for the CPUs seen so far
#   baselines         the first feature here that a set has gives its baseline, else default_baseline
#   flags             zig's spelling; {} stands for the baseline or the feature
#   usefulness        breaks ties in the best fit: the first feature that only one preset has decides
#   cpuinfo           a feature's name in /proc/cpuinfo, where it differs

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
  cpuinfo:
    fp16: asimdhp
    dotprod: asimddp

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
    avx512fp16: [amx-bf16]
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
  cpuinfo:
    avxvnni: avx_vnni
    avxvnniint8: avx_vnni_int8
    avx512vnni: avx512_vnni
    avx512bf16: avx512_bf16
    avx512fp16: avx512_fp16
    amx-tile: amx_tile
    amx-int8: amx_int8
    amx-bf16: amx_bf16
