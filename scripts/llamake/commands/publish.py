"""`llamake publish`."""

import argparse
from pathlib import Path

from llamake.release import site


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "release", type=Path, metavar="RELEASE_DIR", help="a finished release tree, such as output"
    )
    parser.add_argument("site", type=Path, metavar="SITE_DIR", help="made if it is not there")
    parser.add_argument("--version", required=True, metavar="V", help="its folder in the site, such as b7000")


def run(args: argparse.Namespace) -> None:
    site.publish(args.release, args.site, args.version)
    print(f"published {args.site / args.version}; {args.site / site.LATEST} names it")
