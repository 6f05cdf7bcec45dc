wheels: [cmake==4.5.1]
tools:
  cmake: {path: cmake/data/bin/cmake, version: 4.5.1, content: ["../share/cmake*/Modules/**/*"]}
