"""The `llamake` command. Only the chosen subcommand is imported, so that each starts lightly."""

import argparse
import gc
import importlib
import logging
import sys
from collections.abc import Sequence

from llamake.base.errors import LlamakeError, explain

COMMANDS = {
    "run": "build a release; `llamake run --help` shows how",
    "update": "move the pins of llamake.lock to the newest tags, commits and helpers",
    "check": "list the presets and products that a source can build; it takes the options of `run`",
    "presets": "list the binaries that can be built, or those that a CPU or GPU needs",
    "select": "print the code of the best CPU preset that a CPU can run",
    "shaders": "compile a variant table to a SPIR-V header",
    "audit": "check one binary against what its preset promises",
    "plan": "print the launch plan of an ONNX graph, and run it",
    "smoke": "smoke-test a release tree on this machine",
    "dismiss": "set aside a failed smoke test that was the fault of the test's machine",
    "cache": "look after the content store",
    "clean": "remove all that llamake made in a working directory",
    "split": "divide a selection into jobs for several machines",
    "merge": "join the release trees of several machines",
    "diff": "show what changed between two releases, and whether the new one is slower",
    "codesign": "have your own command sign each Windows file of a release tree",
    "package": "make archives, wheels and container images of a release tree",
    "publish": "add a release tree to a site in a folder or in S3, and look after the site's versions",
    "verify": "check the hashes and the signature of a release",
    "github-matrix": "rewrite the build jobs of a release.yml",
    "step": "run one job of the workflow (the rules call this)",
}

_OBJECTS_PER_COLLECTION = 50_000
"""Most objects of a command live until it ends, so frequent searches for garbage would find little."""


class _Version(argparse.Action):
    """argparse's own action needs the version in advance, so every command would read the metadata."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        print(f"llamake {metadata.version('llamake')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="llamake", description="Turns llama.cpp's source into a release.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show llamake's version and exit")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:
            command = importlib.import_module(f"llamake.commands.{name.replace('-', '_')}")
            command.add_arguments(subparser)
    args = parser.parse_args(words)
    speak_on_stderr()
    try:
        return int(command.run(args) or 0)
    except (LlamakeError, OSError) as error:
        print(explain(error), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def speak_on_stderr() -> None:
    """Show progress and warnings. Tools' own output is logged below that level, for the jobs' logs."""
    console = logging.StreamHandler()
    console.setLevel(logging.INFO)
    logger = logging.getLogger("llamake")
    logger.setLevel(logging.DEBUG)
    logger.handlers = [console]
