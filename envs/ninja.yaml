wheels: [ninja==1.13.2]
download_mb: 1
disk_mb: 1
tools:
  ninja: {path: bin/ninja, version: 1.13.2}
