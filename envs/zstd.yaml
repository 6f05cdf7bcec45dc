# The zstd library's source, for unzstd. This archive holds it as one C file.
sdist: zstandard==0.26.0
download_mb: 1
disk_mb: 5
tools:
  zstd_source: {path: unpacked/zstandard-0.26.0/zstd, version: 1.6.0}
