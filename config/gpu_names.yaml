# scripts/write_gpu_names.py wrote this from pci.ids of 2026.08.22 and amdgpu.ids.
cuda:
  '30': [D14P1-15, D14P2-30, EXK107, GEN3 ESI, GRID IceCube, GRID K1, GRID K1 NVS USM, GRID K1 Tesla USM, GRID K100
      vGPU, GRID K140Q vGPU, GRID K2, GRID K2 NVS USM, GRID K2 Tesla USM, GRID K200 vGPU, GRID K240Q, GRID K260Q
      vGPU, GRID K340, GRID K520, GT 1030, GT 630 OEM, GT 640, GT 640M, GT 640M LE, GT 640M Mac Edition, GT 645M,
    GT 650M, GT 650M Mac Edition, GT 730, GT 740, GT 745M, GT 750M, GT 750M Mac Edition, GT 755M, GT 755M Mac Edition,
    GTX 645 OEM, GTX 650, GTX 650 Ti Boost, GTX 660, GTX 660M, GTX 660M Mac Edition, GTX 670, GTX 670MX, GTX 675MX,
    GTX 675MX Mac Edition, GTX 680, GTX 680M, GTX 680MX, GTX 690, GTX 760, GTX 760M, GTX 765M, GTX 770, GTX 770M,
    GTX 775M Mac Edition, GTX 780M, GTX 780M Mac Edition, GTX 860M, GTX 870M, GTX 880M, GeForce 710A, GeForce 810M,
    GeForce 820M, GeForce K340 USM, N13P-GS-W, N14P-GS, NB1G, NB1Q, NVS 1000, NVS 510, Quadro 410, Quadro 4100,
    Quadro K1000M, Quadro K1100M, Quadro K2000, Quadro K2000D, Quadro K2000M, Quadro K2100M, Quadro K3000M, Quadro
      K3100M, Quadro K4000, Quadro K4000M, Quadro K4100M, Quadro K420, Quadro K4200, Quadro K5000, Quadro K5000M,
    Quadro K500M, Quadro K5100M, Quadro K600, Tesla K10, Tesla K8]
  '35': [D15M2-10, GT 635, GT 710, GT 720, GT 720M, GT 730M, GT 735M, GT 740M, GTX 780, GTX TITAN, GTX TITAN Black,
    GTX TITAN Z, GTX Titan LE, GeForce 710M, GeForce 825M, GeForce 910M, GeForce 920M, Q12U-1, Quadro K510M, Quadro
      K5200, Quadro K6000, Quadro K610M, Tesla K20, Tesla K20X, Tesla K20Xm, Tesla K20c, Tesla K20m, Tesla K20s,
    Tesla K40c, Tesla K40d, Tesla K40m, Tesla K40s, Tesla K40st, Tesla K40t, Tesla Stella SXM, Tesla Stella Solo]
  '37': [Tesla K80]
  '50': [GRID M3-3020, GRID M30, GTX 745, GTX 750, GTX 850M, GTX 950M, GTX 960M, GeForce 830M, GeForce 840M, GeForce
      845M, GeForce 920MX, GeForce 930M, GeForce 930MX, GeForce 940A, GeForce 940M, GeForce 940MX, GeForce 945A,
    GeForce 945M, GeForce MX110, GeForce MX130, NVS 810, Quadro K1200, Quadro K2200, Quadro K2200M, Quadro K620,
    Quadro K620M, Quadro M1000M, Quadro M1200 Mobile, Quadro M2000M, Quadro M500M, Quadro M520 Mobile, Quadro M600M,
    Quadro M620 Mobile, Tesla M10]
  '52': [D17U-20, GRID M60 Service Provider, GTX 750 v2, GTX 950, GTX 960, GTX 965M, GTX 970, GTX 970M, GTX 980,
    GTX 980M, GTX TITAN X, Graphics Device ES-A, Quadro M2000, Quadro M2200 Mobile, Quadro M3000M, Quadro M4000,
    Quadro M4000M, Quadro M5000, Quadro M5000 SE, Quadro M5000M, Quadro M5500, Quadro M6000, Tesla M4, Tesla M40,
    Tesla M6, Tesla M60]
  '60': [CMP 100-100, Quadro GP100, Tesla P100 PCIe 12GB, Tesla P100-DGXS-16GB]
  '61': [DRIVE PX 2 AutoChauffeur, GT 1010, GTX 1050, GTX 1060 6GB, GTX 1070, GTX 1080, GeForce MX150, GeForce MX230,
    GeForce MX250, GeForce MX330, GeForce MX350, P102-100, P104-100, P104-101, P106-090, P106-100, P106M, Quadro
      P1000, Quadro P2000, Quadro P2200, Quadro P3000 Mobile, Quadro P3200 Mobile, Quadro P400, Quadro P4000, Quadro
      P4200 Mobile, Quadro P500 Mobile, Quadro P5000, Quadro P520, Quadro P5200 Mobile, Quadro P600, Quadro P6000,
    Quadro P620, TITAN X Pascal, TITAN Xp, Tesla P10, Tesla P4, Tesla P40, Tesla P6]
  '70': [CMP 100-200, CMP 100-210, Quadro GV100, TITAN V, Tesla GV100 DGX1-V, Tesla PG500-216, Tesla PG503-216,
    Tesla V100 DGXS 16GB, Tesla V100 FHHL 16GB, Tesla V100 SXM2 16GB, Tesla V100S PCIe 32GB]
  '75': [CMP 30HX, CMP 40HX, CMP 50HX, GRID RTX T10-2, GRID RTX T10-4, GRID RTX T10-8, GTX 1630, GTX 1650, GTX 1650
      Mobile Refresh, GTX 1660, GeForce MX450, GeForce MX550, Max-Q Refresh, Quadro RTX 3000 Mobile, Quadro RTX
      3000 Mobile Refresh, Quadro RTX 4000, Quadro RTX 5000, Quadro RTX 5000 Mobile Refresh, Quadro RTX 6000, Quadro
      RTX 8000, Quadro T2000 Mobile, Quadro T500 Mobile, RTX 2060, RTX 2070, RTX 2080, T1000 8GB, T1200 Laptop GPU,
    T400 4GB, T400E, T4G, T550 Laptop GPU, T600, TITAN RTX, Tesla T10, Tesla T4, Tesla T40 24GB]
  '80': [A100-PG506-207, A100-PG506-217, A100-SXM-64GB, A100X, A30 PCIe, A30X, A800 SXM4 40GB, AX800 Converged Accelerator,
    CMP 170HX, DRIVE A100 PROD, GRID A100A, GRID A100B, PG506-232]
  '86': [A10, A10G, A10M, A16, A2, A40, CMP 70HX, CMP 90HX, GeForce MX570, GeForce MX570 A, RTX 2050, RTX 3050,
    RTX 3060, RTX 3060 Ti GDDR6X, RTX 3070, RTX 3070 GDDR6X, RTX 3080, RTX 3090, RTX A1000, RTX A2000, RTX A3000
      Mobile, RTX A4 Mobile, RTX A400, RTX A4000, RTX A4000H, RTX A4500, RTX A500 Laptop GPU, RTX A5000, RTX A5500,
    RTX A6000]
  '89': [AC AD104 20GB, L16, L2, L20, L30, L4, L40, L40 CNX, L40G, L40S, PG137, RTX 1000 Ada Generation Laptop GPU,
    RTX 2000, RTX 2000 Ada Generation Laptop GPU, RTX 2000E Ada Generation, RTX 3000 Ada Generation Laptop GPU,
    RTX 3050 A Laptop GPU, RTX 3500 Ada Generation Laptop GPU, RTX 4000 Ada Generation, RTX 4050 Max-Q, RTX 4060,
    RTX 4070, RTX 4080, RTX 4090, RTX 4090 D, RTX 4500 Ada Generation, RTX 500 Ada Generation Laptop GPU, RTX 5000
      Ada Generation, RTX 5880 Ada Generation, RTX 6000 Ada Generation, RTX TITAN Ada]
  '90': [H100, H100 CNX, H100 GH3, H100L 94GB, H20, H20 NVL16, H200 NVL, H20B, H800, H800L 94GB, Skinny Joe]
  '100': [B100, B200, DRIVE P2021, HGX B200 168GB, HGX GB200, TS4]
  '103': [B300 SXM6 AC, GB300, GB300 MaxQ]
  '110': [Jetson AGX Thor]
  '120': [RTX 5050, RTX 5060, RTX 5070, RTX 5080, RTX 5090, RTX 5090 D, RTX 5090 D V2, RTX 6000D, RTX PRO 1000 Blackwell
      Generation Laptop GPU, RTX PRO 2000 Blackwell, RTX PRO 3000 Blackwell Generation Laptop GPU, RTX PRO 4000
      Blackwell, RTX PRO 4500 Blackwell, RTX PRO 500 Blackwell Embedded GPU, RTX PRO 5000 Blackwell, RTX PRO 6000
      Blackwell Server Edition, RTX PRO 6000D Blackwell Workstation Edition]
  '121': [Desktop Device, GB10, RTX Spark N1X (5120-core Blackwell RTX GPU), RTX Spark N1X (6144-core Blackwell
      RTX GPU)]
rocm:
  gfx803: [Barco MXRT 4700, Barco MXRT-6700, Barco MXRT-8700, Embedded Radeon E9170 Series, Embedded Radeon E9171,
    FURY, FURY X, FirePro S9300 x2, NANO Series, Polaris10, Polaris11, Pro 450, Pro 455, Pro 460, Pro 555, Pro 555X,
    Pro 560, Pro 560X, RX 540X, RX 550, RX 550X, RX 560, RX 560X, RX 640, RX E9171 MCM, Radeon 500 Series, Radeon
      540, Radeon 630, Radeon E9260 Graphics, Radeon E9390 Graphics, Radeon E9550, Radeon E9560, Radeon E9565 Graphics,
    Radeon PRO WX 2100, Radeon PRO WX 3100, Radeon PRO WX 3200, Radeon Pro 465, Radeon Pro 580X, Radeon Pro Duo,
    Radeon Pro V5300X, Radeon Pro V7300X, Radeon Pro V7350x2, Radeon Pro WX 4100, Radeon Pro WX 4130, Radeon Pro
      WX 4150, Radeon Pro WX 4170, Radeon Pro WX 5100, Radeon Pro WX 7100, Radeon Pro WX Series, Radeon Pro WX Vega
      M GL, Radeon R9 FURY, Radeon R9 Nano, Radeon RX 460, Radeon RX 470, Radeon RX 480, Radeon RX 550 640SP, Radeon
      RX 560D, Radeon RX 570, Radeon RX 570X, Radeon RX 580, Radeon RX 580 2048SP, Radeon RX 580X, Radeon RX 590,
    Radeon RX 590 GME, Radeon RX P30PH, Radeon RX Vega M GH, Radeon RX Vega M GL]
  gfx900: [Instinct MI25, Instinct MI25 MxGPU, Instinct MI25x2, Instinct MI25x2 MxGPU, Instinct V320, Instinct V340,
    Instinct V340 MxGPU, Instinct V340L MxGPU, Radeon PRO SSG, Radeon PRO WX 8100, Radeon PRO WX 8200, Radeon PRO
      WX 9100, Radeon Pro Vega 48, Radeon Pro Vega 56, Radeon Pro Vega 64X, Radeon RX Vega, Radeon RX Vega 56, Radeon
      RX Vega 64, Radeon Vega Frontier Edition]
  gfx904: [Radeon Pro Vega 20]
  gfx906: [Instinct MI50, Instinct MI60, Radeon Pro VII, Radeon Pro Vega II, Radeon Pro Vega II Duo, Radeon VII]
  gfx908: [Instinct MI100]
  gfx90a: [Instinct MI210, Instinct MI250, Instinct MI250X]
  gfx942: [Instinct MI300A, Instinct MI300X, Instinct MI308X, Instinct MI325X, Instinct MI350P, Instinct MI350X,
    Instinct MI355X]
  gfx1010: [Radeon Pro 5700, Radeon Pro W5700, Radeon Pro W5700X, Radeon RX 5600 XT, Radeon RX 5600M, Radeon RX
      5700, Radeon RX 5700 XT 50th Anniversary, Radeon RX 5700M]
  gfx1011: [BC-160, Radeon Pro 5600M, Radeon Pro V520, Radeon Pro V540]
  gfx1012: [Pro 5300, Pro 5300M, Pro 5500M, Radeon Pro W5300M, Radeon Pro W5500, Radeon Pro W5500M, Radeon RX 5300,
    Radeon RX 5300M, Radeon RX 5500, Radeon RX 5500M, Radeon RX 5500XTB]
  gfx1030: [Radeon PRO W6800, Radeon Pro V620, Radeon Pro V620 MxGPU, Radeon Pro W6800X, Radeon Pro W6800X Duo,
    Radeon Pro W6900X, Radeon RX 6800, Radeon RX 6900 XT, Radeon RX 6950 XT]
  gfx1031: [Radeon RX 6700, Radeon RX 6700M, Radeon RX 6750 XT, Radeon RX 6800M, Radeon RX 6850M XT, TDC-235]
  gfx1032: [Radeon PRO W6600, Radeon PRO W6600M, Radeon RX 6600, Radeon RX 6600 LE, Radeon RX 6600M, Radeon RX 6600S,
    Radeon RX 6650 XT, Radeon RX 6650M, Radeon RX 6700S, Radeon RX 6800S]
  gfx1033: [Custom GPU 0405]
  gfx1034: [Radeon 6550S, Radeon PRO W6300, Radeon PRO W6300M, Radeon PRO W6400, Radeon PRO W6500M, Radeon RX 6300,
    Radeon RX 6300M, Radeon RX 6400, Radeon RX 6450M, Radeon RX 6500, Radeon RX 6500M, Radeon RX 6550M]
  gfx1035: [Radeon 660M, Radeon 680M]
  gfx1036: [Radeon 610M]
  gfx1100: [Radeon Pro W7800, Radeon Pro W7900, Radeon Pro W7900 Dual Slot, Radeon Pro W7900D, Radeon RX 7900 XT,
    Radeon RX 7900M]
  gfx1101: [Radeon PRO W7700, Radeon Pro V710, Radeon Pro V710 MxGPU, Radeon RX 7700, Radeon RX 7800 XT, Radeon
      RX 7800M]
  gfx1102: [PRO W7600, Pro W7400, Radeon Pro W7500, Radeon RX 7300, Radeon RX 7400, Radeon RX 7500, Radeon RX 7600,
    Radeon RX 7600M, Radeon RX 7600S, Radeon RX 7650 GRE, Radeon RX 7700S, Steam Machine]
  gfx1103: [Radeon 740M Graphics, Radeon 760M Graphics, Radeon 780M Graphics]
  gfx1150: [Radeon 880M, Radeon 890M]
  gfx1151: [Radeon 8050S Graphics, Radeon 8060S Graphics]
  gfx1152: [Radeon 840M, Radeon 860M Graphics]
  gfx1200: [Radeon RX 9050, Radeon RX 9060]
  gfx1201: [Radeon AI PRO R9700, Radeon RX 9070]
vulkan:
  integrated: [Arc B370, Arc B390, Arc Pro 130T, Arc Pro 140T, HD Graphics 500, HD Graphics 505, HD Graphics 510,
    HD Graphics 515, HD Graphics 520, HD Graphics 530, HD Graphics 610, HD Graphics 615, HD Graphics 620, HD Graphics
      630, HD Graphics P530, HD Graphics P630, Intel Arc Graphics, Iris Graphics 540, Iris Graphics 550, Iris Graphics
      P555, Iris Plus Graphics 640, Iris Plus Graphics 645, Iris Plus Graphics 650, Iris Plus Graphics 655, Iris
      Pro Graphics 580, Iris Pro Graphics P580, Iris Xe Graphics, UHD Graphics, UHD Graphics 600, UHD Graphics 605,
    UHD Graphics 610, UHD Graphics 620, UHD Graphics 630, UHD Graphics 710, UHD Graphics 730, UHD Graphics 750,
    UHD Graphics 770, UHD Graphics G1, UHD Graphics G4, UHD Graphics Gen11 16EU, UHD Graphics Gen11 32EU, UHD Graphics
      P630, UHD Graphics P750]
  arc: [Arc A310, Arc A310E, Arc A350E, Arc A350M, Arc A370E, Arc A370M, Arc A380, Arc A380E, Arc A530M, Arc A550M,
    Arc A570M, Arc A580, Arc A580E, Arc A730M, Arc A750, Arc A750E, Arc A770, Arc A770M, Arc B570, Arc B580, Arc
      Pro A30M, Arc Pro A40, Arc Pro A50, Arc Pro A60, Arc Pro A60M, Arc Pro B50, Arc Pro B60, Arc Pro B65, Arc
      Pro B70, Arc Xe Graphics, Intel Xe Graphics]
