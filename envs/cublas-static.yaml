# For `cublas: static`.
conda: [libcublas-static=12.8]
without_dependencies: true
download_mb: 520
disk_mb: 1200
tools:
  cublas_static: {path: "targets/{arch}-linux/lib", version: "12.8", content: ["libcublas*_static.a"]}
