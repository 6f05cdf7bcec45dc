# The names that `llamake presets --for` knows. Letter case, spaces and punctuation do not matter.
# A name may leave out its maker, but one that names another maker never matches.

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
  - {like: cortex_a72, names: [AWS Graviton 1, Raspberry Pi 3, Raspberry Pi 4, Cortex-A53]}
  - {like: neoverse_n1, names: [AWS Graviton 2, Altra, Raspberry Pi 5, Cortex-A76, RK3588]}
  - {like: neoverse_v1, names: [AWS Graviton 3, AWS Graviton 3E]}
  - {like: neoverse_v2, names: [AWS Graviton 4, NVIDIA Grace, Google Axion]}
  - {like: neoverse_n2, names: Cobalt 100}
  - {like: ampere1, names: [AmpereOne, Snapdragon X Elite]}

# The family of each x86_64 CPU, by the model name in /proc/cpuinfo. The first pattern that is found in a name decides.
# A pattern sees the name in small letters, with a space in the place of each sign.
cpu_models:
  - ['i[79] (7[89]|9[89])\d0xe?', Skylake-X]
  - ['i9 109\d0xe?', cascadelake]
  - ['i[357] 2\d{3}[a-z]*', sandybridge]
  - ['i[357] 3\d{3}[a-z]*', ivybridge]
  - ['i[357] [45]\d{3}[a-z]*', haswell]
  - ['i[357] 10\d\dn?g\d|i[3579] 11\d\d(g\d|\d[a-z]*)', Ice Lake]
  - ['i[3579] ([6-9]|10)\d{3}[a-z]*', skylake]
  - ['i[3579] 1[234]\d{2,3}[a-z]*|(intel|i3) (processor )?n([123]\d\d|9[57])', alderlake]
  - ['core [3579] (processor )?[12]\d\d[a-z]*|core ultra [3579] (1\d\d[a-z]*|2\d\du)', alderlake]
  - ['core ultra x?[579] [23]\d\d[a-z]*', arrowlake]
  - ['xeon (cpu )?e[357] \d{4}[a-z]? ?v2', ivybridge]
  - ['xeon (cpu )?e[357] \d{4}[a-z]? ?v[3-6]', haswell]
  - ['xeon (cpu )?e[35] \d{4}[a-z]?', sandybridge]
  - ['xeon (bronze|silver|gold|platinum) \d1\d\d[a-z]*|xeon w [23]1\d\d[a-z]*', Skylake-SP]
  - ['xeon (bronze|silver|gold|platinum) \d2\d\d[a-z]*|xeon w [23]2\d\d[a-z]*', cascadelake]
  - ['xeon (gold|platinum) \d3\d\dhl?', Cooper Lake]
  - ['xeon (silver|gold|platinum) \d3\d\d[a-z]*|xeon w 33\d\d', Ice Lake]
  - ['xeon (cpu )?(bronze|silver|gold|platinum|max) \d[45]\d\d[a-z]*|xeon w[3579] [23][45]\d\dx?', Sapphire Rapids]
  - ['xeon (6 )?6[579]\d\dp', Granite Rapids]
  - ['xeon (6 )?6[79]\d\de', Sierra Forest]
  - ['epyc 7\w\w1p?', zen]
  - ['epyc 7\w\w2p?', zen2]
  - ['epyc 7\w\w3[a-z]?', zen3]
  - ['epyc [489]\w\w4[a-z]*', zen4]
  - ['epyc [49]\w\w5[a-z]*', zen5]
  # The first digit of a Ryzen is its year. Some for laptops, and some with graphics, have an earlier core.
  - ['ryzen ai( [a-z]+| \d)* [34]\d\d', zen5]
  - ['(ryzen|threadripper)( \d)?( pro)? ([12]\d{3}[a-z]*|3\d{3}(ge?|u|h|c))', zen]
  - ['(ryzen|threadripper)( \d)?( pro)? ([34]\d{3}[a-z]*|5[357]00u|7\d2\d[uc])', zen2]
  - ['(ryzen|threadripper)( \d)?( pro)? ([56]\d{3}\w*|7\d3\d(u|c|h[sx]?))', zen3]
  - ['(ryzen|threadripper)( \d)?( pro)? ([78]\d{3}\w*|2\d0|z1)', zen4]
  - ['(ryzen|threadripper)( \d)?( pro)? 9\d{3}\w*', zen5]

# The chips of each GPU architecture, the earliest first, as patterns like those above. With these,
# scripts/write_gpu_names.py takes the names in gpu_names.yaml from pci.ids.
chips:
  cuda:
    30: 'gk10[467][a-z]*'
    35: 'gk(110|180|208)[a-z]*'
    37: 'gk210[a-z]*'
    50: 'gm10[78][a-z]*'
    52: 'gm20[046][a-z]*'
    60: 'gp100[a-z]*'
    61: 'gp10[2-8][a-z]*'
    70: 'gv100[a-z]*'
    75: 'tu1[01]\d[a-z]*'
    80: 'ga100[a-z]*'
    86: 'ga10[2-7][a-z]*'
    89: 'ad10[2-7][a-z]*'
    90: 'gh100[a-z]*'
    100: 'gb10[02][a-z]*'
    103: 'gb11[02][a-z]*'
    110: gb10b
    120: 'gb20[2-7][a-z]*'
    121: gb20b
  rocm:
    gfx803: 'fiji|ellesmere|baffin|lexa|polaris ?\d\d'
    gfx900: 'vega ?10 (x|gl|le)[a-z]*|vega10|^vega 10$'
    gfx904: 'vega12|^vega 12$'
    gfx906: 'vega20|^vega 20$'
    gfx908: arcturus
    gfx90a: aldebaran
    gfx90c: 'renoir|lucienne|cezanne|barcelo'
    gfx942: aqua vanjaram
    gfx1010: navi ?10
    gfx1011: navi ?12
    gfx1012: navi ?14
    gfx1030: navi ?21
    gfx1031: navi ?22
    gfx1032: navi ?23
    gfx1033: vangogh
    gfx1034: navi ?24
    gfx1035: rembrandt
    gfx1036: 'raphael|mendocino|granite ridge'
    gfx1100: navi ?31
    gfx1101: navi ?32
    gfx1102: navi ?33
    gfx1103: 'phoenix\d?|hawkpoint\d?'
    gfx1150: '^strix$|radv strix1'
    gfx1151: strix halo
    gfx1152: krackan1?
    gfx1200: navi ?44
    gfx1201: navi ?48
  vulkan:
    integrated: '[a-z]+ ?lake'
    arc: 'dg[12]|battlemage'

# The names of GPUs that are sold only in one package with an Arm CPU.
arm_gpus: 'gh200|gb[23]00|gb10b?|spark|jetson|orin'

# The best-known GPUs, which a run's summary names, and those that pci.ids lacks or files under another chip.
# By backend, and then by what its probe would find: a compute capability, a gfx name, or a chip.
gpus:
  cuda:
    60: [P100]
    50: [GTX 750]
    61: [GT 1030, GTX 1050, GTX 1060, GTX 1070, GTX 1080, P4, P40]
    70: [V100]
    75: [GTX 1650, GTX 1660, RTX 2060, RTX 2070, RTX 2080, T4]
    80: [A30, A100, A800]
    86: [RTX 3050, RTX 3060, RTX 3070, RTX 3080, RTX 3090, RTX A2000, RTX A4000, RTX A5000, RTX A6000, A2, A10, A10G, A16, A40]
    87: [Jetson Orin, Jetson AGX Orin, Jetson Orin Nano, Jetson Orin NX, Orin]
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
    integrated: [Arc Graphics, Arc 130V, Arc 140V]
