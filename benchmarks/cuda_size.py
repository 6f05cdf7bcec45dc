"""The size of the packed `x86_64-linux-cuda-any`, scaled from one part of each architecture's device code.

Run it in a working directory that has built one CUDA preset, and also the target
build/components/cuda-device-CONFIG-1of8.tar for each architecture of `any`. nvcc compresses device code, so
that code takes as many bytes in the packed file as it does here.
"""

import argparse
import tarfile
from collections.abc import Iterable
from pathlib import Path

from llamake.backends import halves
from llamake.backends.components import Component
from llamake.backends.cuda import fatbins, nvidia_gpus
from llamake.catalog.all_presets import Catalog

ANY = "x86_64-linux-cuda-any"


def size(parts: Iterable[Component], *, with_ptx: bool) -> int:
    total = 0
    for part in parts:
        with tarfile.open(part.archive) as archive:
            kernel_files = (archive.extractfile(each) for each in archive if halves.kernel_file(each.name))
            for file in filter(None, kernel_files):
                total += sum(map(len, fatbins.entries(file.read(), with_ptx=with_ptx)))
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packed", type=Path, help="such as output/x86_64/linux/cuda/90/llama-app.zst")
    parser.add_argument("--only", nargs="+", metavar="CONFIG", help="a shorter list of architectures")
    args = parser.parse_args()
    catalog = Catalog.load()
    whole = catalog.components(catalog.in_folder(args.packed.parent)).device_code
    firsts = (part for part in catalog.components(catalog[ANY]).device_code if part.shard == 0)
    samples = {
        part.preset.config: part
        for part in firsts
        if part.preset.config in (args.only or [part.preset.config])
    }
    scale = size(whole, with_ptx=True) / size(whole[:1], with_ptx=True)
    sizes = {"all but the device code": args.packed.stat().st_size - size(whole, with_ptx=True)}
    for config, part in samples.items():
        with_ptx = config == nvidia_gpus.with_ptx(list(samples))
        sizes[f"sm_{config}{' with PTX' * with_ptx}"] = round(scale * size([part], with_ptx=with_ptx))
    for label, count in (sizes | {f"{ANY}, extrapolated": sum(sizes.values())}).items():
        print(f"{label}: {count / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
