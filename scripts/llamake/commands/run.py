"""`llamake run`."""

import argparse
import os
import sys

from llamake import layout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # No word is an option of ours, so `--help` too is Snakemake's.
    parser.prefix_chars = "\0"
    parser._option_string_actions.clear()
    parser.add_argument("arguments", nargs=argparse.REMAINDER)


def run(args: argparse.Namespace) -> None:
    snakemake = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(layout.WORKFLOW / "Snakefile")]
    os.execv(sys.executable, [*snakemake, *args.arguments])
