# The names that `llamake presets --for` knows. Letter case, spaces, punctuation and makers' names do not matter.

# Each CPU of the archspec library is known by its name there, such as haswell or zen4. These are further names.
#   like    the CPU in archspec whose features it has
#   also    further features, as /proc/cpuinfo names them
cpus:
  - {like: sapphirerapids, also: [avx_vnni, avx512_fp16], names: [Sapphire Rapids, Emerald Rapids, Granite Rapids]}
  - {like: icelake, names: [Ice Lake, Tiger Lake, Rocket Lake]}
  - {like: cascadelake, also: avx512_bf16, names: Cooper Lake}
  - {like: skylake_avx512, names: [Skylake-SP, Skylake-X]}
  - {like: skylake, names: [Kaby Lake, Coffee Lake, Comet Lake]}
  - {like: alderlake, names: [Raptor Lake, Meteor Lake]}
  - {like: arrowlake, names: [Lunar Lake, Sierra Forest]}
  - {like: zen, names: [Zen 1, Naples]}
  - {like: zen2, names: [Rome, Steam Deck]}
  - {like: zen3, names: Milan}
  - {like: zen4, names: [Genoa, Bergamo]}
  - {like: zen5, names: Turin}
  - {like: cortex_a72, names: [Graviton 1, Raspberry Pi 3, Raspberry Pi 4, Cortex-A53]}
  - {like: neoverse_n1, names: [Graviton 2, Altra, Raspberry Pi 5, Cortex-A76, RK3588]}
  - {like: neoverse_v1, names: [Graviton 3, Graviton 3E]}
  - {like: neoverse_v2, names: [Graviton 4, Grace, Axion]}
  - {like: neoverse_n2, names: Cobalt 100}
  - {like: ampere1, names: [AmpereOne, Snapdragon X Elite]}

# By backend, and then by what its probe would find: a compute capability, a gfx name, or a chip.
gpus:
  cuda:
    60: [P100]
    61: [GTX 1050, GTX 1060, GTX 1070, GTX 1080, P4, P40]
    70: [V100]
    75: [GTX 1650, GTX 1660, RTX 2060, RTX 2070, RTX 2080, T4]
    80: [A30, A100, A800]
    86: [RTX 3050, RTX 3060, RTX 3070, RTX 3080, RTX 3090, RTX A2000, RTX A4000, RTX A5000, RTX A6000, A2, A10, A10G, A16, A40]
    89: [RTX 4050, RTX 4060, RTX 4070, RTX 4080, RTX 4090, RTX 4000 Ada, RTX 5000 Ada, RTX 6000 Ada, L4, L40, L40S]
    90: [H20, H100, H200, H800, GH200]
    100: [B200, GB200]
    103: [B300, GB300]
    120: [RTX 5050, RTX 5060, RTX 5070, RTX 5080, RTX 5090, RTX PRO 6000]
    121: [GB10, DGX Spark]
  rocm:
    gfx803: [RX 470, RX 480, RX 570, RX 580, RX 590]
    gfx900: [RX Vega 56, RX Vega 64, MI25]
    gfx906: [Radeon VII, MI50, MI60]
    gfx908: [MI100]
    gfx90a: [MI210, MI250, MI250X]
    gfx942: [MI300A, MI300X, MI325X]
    gfx950: [MI350X, MI355X]
    gfx1010: [RX 5600, RX 5700]
    gfx1030: [RX 6800, RX 6900, RX 6950, PRO W6800]
    gfx1031: [RX 6700, RX 6750]
    gfx1032: [RX 6600, RX 6650]
    gfx1100: [RX 7900, PRO W7800, PRO W7900]
    gfx1101: [RX 7700, RX 7800]
    gfx1102: [RX 7600]
    gfx1103: [Radeon 760M, Radeon 780M]
    gfx1150: [Radeon 880M, Radeon 890M]
    gfx1151: [Radeon 8060S, Strix Halo]
    gfx1200: [RX 9060]
    gfx1201: [RX 9070]
  metal:
    m1: [M1]
    m2: [M2]
    m3: [M3]
    m4: [M4]
    m5: [M5]
    a18: [A18]
  # These have no backend of their own.
  vulkan:
    arc: [Arc A380, Arc A750, Arc A770, Arc B570, Arc B580]
