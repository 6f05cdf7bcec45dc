"""`llamake cache`."""

import argparse
import re
from pathlib import Path

from llamake.base import documents
from llamake.base.errors import LlamakeError
from llamake.cache import upkeep
from llamake.cache.store import Store
from llamake.graph import config

_BYTES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def size(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgt]?)i?b?", text.strip().lower())):
        raise argparse.ArgumentTypeError(f'"{text}" is no size; write one like 500M or 20G')
    return int(float(match[1]) * _BYTES[match[2]])


def age(text: str) -> float:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhdw])", text.strip().lower())):
        raise argparse.ArgumentTypeError(f'"{text}" is no age; write one like 12h or 30d')
    return float(match[1]) * _SECONDS[match[2]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=["stats", "verify", "gc"],
        help="show sizes; check every entry and drop the damaged; or remove what was used least recently",
    )
    parser.add_argument("--size", type=size, help="gc: keep at most this much, e.g. 20G")
    parser.add_argument("--age", type=age, help="gc: remove what has not been used for this long, e.g. 30d")
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "--cache", type=Path, metavar="DIR", help="the cache (default: that of the default config)"
    )
    place.add_argument("--configfile", type=Path, metavar="FILE", help="take the cache from this config")


def run(args: argparse.Namespace) -> None:
    given = documents.read_yaml(args.configfile) if args.configfile else {"cache": args.cache}
    cache = config.resolve(given).cache
    if (args.cache or args.configfile) and not cache.is_dir():
        raise LlamakeError(f"there is no cache at {cache}", "check the path")
    if args.action == "stats":
        print(f"{cache}: {len(upkeep.entry_keys(Store(cache)))} entries")
        for part, (count, total) in upkeep.sizes(cache).items():
            print(f"  {part:<14}{count:>8} files{total / (1 << 20):>10.1f} MiB")
    elif args.action == "verify":
        checked, dropped = upkeep.verify(cache)
        if dropped:
            raise LlamakeError(
                f"{dropped} of {checked} entries were damaged", "they are dropped; a run rebuilds them"
            )
        print(f"{checked} entries are whole")
    elif args.size is None and args.age is None:
        raise LlamakeError("gc needs a limit", "give --size 20G, --age 30d, or both")
    else:
        print(f"freed {upkeep.collect(cache, args.size, args.age) / (1 << 20):.1f} MiB")
