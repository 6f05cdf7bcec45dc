"""`llamake run`."""

import argparse
from pathlib import Path

from llamake.base import layout

HELP = Path(__file__).with_suffix(".txt")
"""A file of its own, so that ./run can show it before anything is installed."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # With no character that begins an option, every word is left for Snakemake.
    parser.prefix_chars = "\0"
    parser.add_argument("arguments", nargs=argparse.REMAINDER)


def wants_help(args: argparse.Namespace) -> bool:
    return bool({"-h", "--help"} & set(args.arguments))


def run(args: argparse.Namespace) -> int:
    if wants_help(args):
        print(HELP.read_text(), end="")
        return 0
    from llamake.scheduling import launching

    words = ["--help"] if "--snakemake-help" in args.arguments else list(map(_or_packaged, args.arguments))
    return launching.main(words)


def _or_packaged(word: str) -> str:
    """`config/release.yaml` and the like mean the workflow's own, unless this folder has one."""
    packaged = layout.WORKFLOW / word
    return (
        str(packaged)
        if word.startswith("config/") and not Path(word).exists() and packaged.exists()
        else word
    )
