"""The CPU time of a shell command over that of others, all run at the same time.

A shared machine changes its speed by more than two long builds differ. Side by side, both meet one speed.
"""

import argparse
import os
import subprocess
import sys


def cpu_s(child: subprocess.Popen[bytes]) -> float:
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", help="such as './run --cores 2 all --config cache=empty'")
    parser.add_argument("others", nargs="+")
    args = parser.parse_args()
    children = [
        subprocess.Popen(command, shell=True, stdout=sys.stderr) for command in (args.ours, *args.others)
    ]
    ours, *others = map(cpu_s, children)
    if failed := [child for child in children if child.returncode]:
        raise SystemExit(f"failed with status {failed[0].returncode}: {failed[0].args!r}")
    print(f"{ours:.0f} CPU s: {args.ours}")
    for command, theirs in zip(args.others, others, strict=True):
        print(f"{theirs:.0f} CPU s: {command}\n  the first takes {ours / theirs:.2f} times that")


if __name__ == "__main__":
    main()
