# The C and C++ cross compiler.
wheels: [ziglang==0.17.1]
download_mb: 100
disk_mb: 413
tools:
  zig: {path: ziglang/zig, version: 0.17.1, content: ["lib/**/*", "../lib/zig/**/*"]}
