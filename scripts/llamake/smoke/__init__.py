"""Smoke tests of the device and of packed binaries."""
