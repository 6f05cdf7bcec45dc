"""What differs between two releases, by their manifests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from llamake.base import words
from llamake.release.manifest import File, Manifest, Needs

_NOTABLE_GROWTH = 0.01


def lines(old: Manifest, new: Manifest) -> Iterator[str]:
    """One line for each kind of change. It names the files that changed, unless they all did."""
    # JSON can hold half of a UTF-16 surrogate pair, which cannot be printed.
    return (line.encode(errors="backslashreplace").decode() for line in _lines(old, new))


def _lines(old: Manifest, new: Manifest) -> Iterator[str]:
    yield from (f"{'release':<10}{change}" for change in _changes(_facts(old), _facts(new)))
    before, after = ({file.path: file for file in each.files if file.preset} for each in (old, new))
    for label, paths, files in (
        ("added", after.keys() - before, after),
        ("removed", before.keys() - after, before),
    ):
        yield from (f"{label:<10}{_name(files[path])}" for path in sorted(paths))
    pairs = [(before[path], after[path]) for path in sorted(before.keys() & after)]
    concerned = defaultdict(list)
    for one, other in pairs:
        for (label, was), now in zip(_of_file(one).items(), _of_file(other).values(), strict=True):
            for change in _changes(was, now):
                concerned[f"{label:<10}{change}"].append(_name(other))
    for line, names in concerned.items():
        yield line + ("" if len(names) == len(pairs) else f", in {words.some(names)}")
    for one, other in pairs:
        if one.size > 0 and abs(growth := other.size / one.size - 1) >= _NOTABLE_GROWTH:
            sizes = f"{words.size(one.size)} to {words.size(other.size)}"
            yield f"{'size':<10}{_name(other)}: {sizes} ({growth:+.0%})"
    if changed := sum(one.sha256 != other.sha256 for one, other in pairs):
        yield f"{'bytes':<10}changed in {changed} of {words.counted(len(pairs), 'file')}"


def _name(file: File) -> str:
    is_usual = file.kind in ("llama", "probe")
    return f"{file.preset}" if is_usual else f"{file.preset} {PurePosixPath(file.path).name}"


def _facts(release: Manifest) -> dict[str, object]:
    source = release.source
    # llamake 0.1.0 recorded no names of patches.
    has_names = len(source.patch_names) == len(source.patches)
    names = source.patch_names if has_names else [each[:12] for each in source.patches]
    patches = zip(names, source.patches, strict=True)
    return {
        "name": release.name,
        "version": release.version,
        "source": str(source),
        "commit": source.commit,
        **{f"merge {merge.rev}": merge.commit[:9] for merge in source.merges},
        **{f"patch {name}": digest[:12] for name, digest in patches},
        **{name: added.digest[:12] for name, added in release.additions.items()},
    }


def _of_file(file: File) -> dict[str, Mapping[str, object]]:
    needs, smoke = file.needs or Needs(), file.smoke
    return {
        "option": file.flags or {},
        "tool": file.tools or {},
        "library": file.holds or {},
        "needs": {"glibc": needs.glibc} | dict.fromkeys(needs.libraries, "needed"),
        "smoke": {"test": smoke.status + (" in software" if smoke.software else "")} if smoke else {},
    }


def _changes(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for name in {**old, **new}:
        if (was := old.get(name) or "none") != (now := new.get(name) or "none"):
            yield f"{name}: {was} to {now}"
