# The C and C++ cross compiler.
wheels: [ziglang==0.17.1]
tools:
  zig: {path: ziglang/zig, version: 0.17.1, content: ["lib/**/*", "../lib/zig/**/*"]}
