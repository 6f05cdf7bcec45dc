conda: [ccache=4.14]
download_mb: 10
disk_mb: 33
tools:
  ccache: {path: bin/ccache, version: "4.14"}
