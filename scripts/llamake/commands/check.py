"""`llamake check`: a run of the target `check`."""

import argparse

from llamake.commands import run as running

add_arguments = running.add_arguments

_HELP = """\
usage: llamake check [--config KEY=VALUE...] [--configfile FILE]
Configures your llama.cpp, without compiling it, and lists what a run could
make of it: what is shared, what is built whole, and what would be missing.
It takes the options of `llamake run`, which `llamake run --help` lists.

example:
  llamake check --config source=../my-fork products=llama,sdk"""


def run(args: argparse.Namespace) -> int:
    if running.wants_help(args):
        print(_HELP)
        return 0
    return running.run(argparse.Namespace(arguments=["check", *args.arguments]))
