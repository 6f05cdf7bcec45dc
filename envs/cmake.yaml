wheels: [cmake==4.5.1]
download_mb: 30
disk_mb: 90
tools:
  cmake: {path: cmake/data/bin/cmake, version: 4.5.1, content: ["../share/cmake*/Modules/**/*"]}
