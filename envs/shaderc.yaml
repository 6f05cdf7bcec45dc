# shaderc 2026.3 cannot optimise the _cm2 variants ("Invalid capability operand: 5447").
conda: [shaderc=2026.2, glslang=16.6.0, spirv-tools=2026.4]
download_mb: 12
disk_mb: 46
tools:
  glslc: {path: bin/glslc, version: "2026.2"}
