"""`llamake run`."""

import argparse
import os
import sys
from pathlib import Path

from llamake.base import layout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # With no character that begins an option, every word is left for Snakemake.
    parser.prefix_chars = "\0"
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="Snakemake's own")


def run(args: argparse.Namespace) -> None:
    snakemake = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(layout.WORKFLOW / "Snakefile")]
    os.execv(sys.executable, [*snakemake, *map(_or_packaged, args.arguments)])


def _or_packaged(word: str) -> str:
    """`config/release.yaml` and the like mean the workflow's own, unless this folder has one."""
    packaged = layout.WORKFLOW / word
    return (
        str(packaged)
        if word.startswith("config/") and not Path(word).exists() and packaged.exists()
        else word
    )
