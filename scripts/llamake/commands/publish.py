"""`llamake publish`: adds a release tree to a site, or promotes, withdraws or lists a site's versions."""

import argparse
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from llamake.base import secrets, words
from llamake.base.errors import LlamakeError
from llamake.publish import addresses, signing, site, versions
from llamake.release import verdict_files
from llamake.release.manifest import Manifest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "release", type=Path, nargs="?", metavar="RELEASE_DIR", help="a finished release tree, such as output"
    )
    add("site", metavar="SITE", help="a folder, which is made if it is not there, or s3://BUCKET/PATH")
    add(
        "--version",
        metavar="V",
        help="its folder in the site, such as b7000 (default: the release's own name)",
    )
    add(
        "--sign",
        type=Path,
        metavar="KEY",
        help="an OpenSSH private key, or the public one of a key in an agent",
    )
    add("--change-key", action="store_true", help="let --sign name another key than the site's")
    add("--stage", action="store_true", help="leave `latest` as it is, so that it installs by name alone")
    add(
        "--require",
        action="append",
        default=[],
        metavar="GLOB",
        help="presets that must have passed their smoke test",
    )
    add(
        "--on-hardware", action="store_true", help="require a pass on real hardware (default: of all presets)"
    )
    add(
        "--deltas",
        type=int,
        default=site.DELTA_VERSIONS,
        metavar="N",
        help="add deltas from the site's last N versions (default: %(default)s)",
    )
    add(
        "--packages",
        type=Path,
        metavar="DIR",
        help="where the release's wheels are, for the site's package index (default: packages/ beside it)",
    )
    alone = parser.add_argument_group("without RELEASE_DIR").add_mutually_exclusive_group().add_argument
    alone("--promote", metavar="V", help="point `latest` at a staged version, or back at an earlier one")
    alone("--withdraw", metavar="V", help="remove a version")
    alone("--list", action="store_true", help="show the site's versions")


def run(args: argparse.Namespace) -> None:
    if bool(args.release) == bool(args.promote or args.withdraw or args.list):
        raise LlamakeError(
            "give either RELEASE_DIR and SITE, or SITE with --promote, --withdraw or --list",
            "`llamake publish --help` describes them",
        )
    if args.change_key and not args.sign:
        raise LlamakeError("--change-key needs the new key", "give --sign KEY too")
    if args.promote and args.stage:
        raise LlamakeError("--promote and --stage contradict each other", "give one of them")
    if args.packages and not args.release:
        raise LlamakeError("--packages needs the tree that they were made of", "give RELEASE_DIR too")
    if args.deltas < 0:
        raise LlamakeError("--deltas is negative", "give 0 for no deltas")
    shown = secrets.address(args.site).rstrip("/")
    required = args.require or (["*"] if args.on_hardware else [])
    check = partial(_check_passed, globs=required, on_hardware=args.on_hardware)
    if args.list:
        _list(args.site)
    elif args.withdraw:
        site.withdraw(args.site, args.withdraw)
        print(f"withdrew {shown}/{args.withdraw}")
    elif args.promote:
        site.promote(args.site, args.promote, args.sign, check, change_key=args.change_key)
        print(f"{args.promote} is now the latest version of {shown}")
    else:
        release = verdict_files.current_manifest(args.release)
        verdict_files.check_none_failed(args.release, release)
        if not (version := args.version or release.version):
            raise LlamakeError(
                f"the release in {args.release} has no name", "give --version, or build with `version`"
            )
        check(release)
        site.publish(
            args.release,
            args.site,
            version,
            args.sign,
            stage=args.stage,
            change_key=args.change_key,
            delta_versions=args.deltas,
            packages=args.packages,
        )
        state = "--promote makes it the latest" if args.stage else f"{shown}/{versions.LATEST} names it"
        print(f"published {shown}/{version}; {state}")


def _check_passed(release: Manifest, globs: list[str], *, on_hardware: bool) -> None:
    where = " on real hardware" if on_hardware else ""
    for glob in (part.strip().lower() for each in globs for part in each.split(",")):
        if not (named := [file for file in release.binaries if fnmatchcase(file.preset or "", glob)]):
            raise LlamakeError(f'the release has no preset that "{glob}" matches', "nothing was published")
        passed = [file for file in named if file.smoke and file.smoke.status == "passed"]
        passed = [file for file in passed if not (on_hardware and file.smoke and file.smoke.software)]
        if lacking := [file.path for file in named if file not in passed]:
            raise LlamakeError(
                f"no smoke test has passed{where} for {words.some(lacking)}",
                "nothing was published; run `llamake smoke TREE --record` on a machine that has it",
            )


def _list(address: str) -> None:
    with addresses.for_writing(address) as storage:
        if not (known := versions.of(storage)):
            raise LlamakeError(f"{storage} holds no version", "give the folder or address of a site")
        latest = versions.latest(storage)
        for name, statement in known.items():
            tree = storage.tree(name, signing.SIGNATURE)
            state = statement.state if statement else signing.RELEASED
            if not statement and (tree / signing.NAME).exists():
                state = "damaged"
            elif name == latest:
                state = versions.LATEST
            signed = "signed" if signing.is_signed(tree) else "unsigned"
            serial = f"serial {statement.serial}" if statement else ""
            print(f"{name:<24}{state:<10}{signed:<10}{serial}".rstrip())
