"""`llamake clean`."""

import argparse
from contextlib import chdir
from pathlib import Path

from llamake.graph import ownership


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", nargs="?", type=Path, default=Path(), help="default: this folder")


def run(args: argparse.Namespace) -> None:
    with chdir(args.directory):
        for path in ownership.remove_all():
            print(f"kept {path}, which holds edits of yours")
    print("removed what llamake made here; llamake.lock and the cache stay")
