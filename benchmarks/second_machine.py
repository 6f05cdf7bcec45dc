"""What a remote cache saves a second machine: an empty cache at another path, then a one-file patch there.

The first machine is this user's cache, which uploads what it has. The second has the same working directory,
emptied, as the runners of one CI service do. Give the server's login in the environment.
"""

import argparse
import json
import shutil
import uuid
from collections import Counter
from pathlib import Path

import workflow

from llamake.base import files, layout, trees

EDITED = "src/llama-vocab.cpp"


def run(label: str, folder: Path, config: dict[str, object], user: str | None = None) -> workflow.Outcome:
    outcome = workflow.run(folder, config, "release", user=user)
    report = json.loads((folder / layout.RUN_REPORT).read_bytes())
    down = sum((Counter(step.get("downloaded")) for step in report["steps"]), Counter[str]())
    traffic = [
        f"{each['bytes'] / 1e6:.1f} MB in {each['requests']} requests"
        for each in (down, Counter(report["uploaded"]))
    ]
    print(f"{label}: {outcome}\n  down {traffic[0]}, up {traffic[1]}", flush=True)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder to work in")
    parser.add_argument("address")
    parser.add_argument("--presets", default="any")
    parser.add_argument("--user", help="run the second machine as this account, which needs root")
    args = parser.parse_args()
    work = args.folder / "work"
    config: dict[str, object] = {"presets": args.presets, "remote_cache": args.address}
    cold = run("the first machine", work, config)
    source = shutil.copytree(work / layout.SOURCE, args.folder / "source").absolute()
    released = trees.index(work / layout.OUTPUT)

    def edit(label: str, user: str | None = None) -> workflow.Outcome:
        files.write(source / EDITED, f"int edited_{uuid.uuid4().hex};\n{(source / EDITED).read_text()}")
        return run(f"an edit to {EDITED} on {label}", work, config | {"source": str(source)}, user)

    # If its results were stored before, this is also what uploads the first machine's compiled files.
    edit("the first")
    shutil.rmtree(work)
    work.mkdir()
    for folder in (args.folder, work) if args.user else ():
        shutil.chown(folder, args.user)
    config["cache"] = str((args.folder / "another cache").absolute())
    warm = run("the second", work, config, args.user)
    fetching = sum(step["cpu_s"] for step in warm.steps if step["name"].startswith(("tools/", "source")))
    same = released == trees.index(work / layout.OUTPUT)
    share = (warm.whole.cpu_s - fetching) / cold.cold_s()
    print(f"  {share:.1%} of cold, beyond tools and source; same bytes: {same}")

    patched = edit("the second", args.user)
    print(f"  {patched.whole.cpu_s / cold.cold_s('component/core'):.1%} of the cold cores")


if __name__ == "__main__":
    main()
