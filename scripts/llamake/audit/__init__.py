"""Checks of a binary against what its preset promises."""
