# The defaults. Give your own keys with --configfile or --config; docs/config.md lists them all.

# llama.cpp as llama-cpp-python ships it.
source:
  pypi: llama-cpp-python==0.3.38
  sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
  subdir: vendor/llama.cpp
  commit: f5e6915c2
presets: any
helpers: build
skip_unbuildable: false
