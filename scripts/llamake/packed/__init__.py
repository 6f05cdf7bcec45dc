"""Binaries as zstd frames."""
