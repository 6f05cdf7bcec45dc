"""`llamake presets`."""

import subprocess

import pytest

from llamake import cli
from llamake.base.errors import LlamakeError
from llamake.graph import config
from llamake.matrix import host
from llamake.presets import hardware
from llamake.tooling.tools import Tools


def said(capsys, *words, status=0):
    assert cli.main(["presets", *words]) == status
    return "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("names", "preset"),
    [
        (["Haswell", "Intel haswell CPU"], "x86_64-linux-cpu-ylkkk"),
        (["Zen 4", "AMD ZEN-4", "EPYC Genoa"], "x86_64-windows-cpu-klxrk"),
        (["Graviton 3", "AWS graviton3"], "aarch64-linux-cpu-yk"),
        (["Raspberry Pi 5", "rpi5", "Raspberry Pi 5 Model B"], "aarch64-linux-cpu-nk"),
        (["RTX 4090", "NVIDIA GeForce RTX4090", "4090", "sm_89"], "x86_64-linux-cuda-89"),
        (["H100", "NVIDIA H100 80GB HBM3", "h100-sxm5"], "x86_64-linux-cuda-90"),
        (["DGX Spark"], "aarch64-linux-cuda-121"),
        (["RX 7900 XTX", "AMD Radeon rx7900xtx", "gfx1100"], "x86_64-linux-rocm-gfx1100"),
        (["M2", "Apple M2 Max"], "aarch64-macos-metal-m2"),
    ],
)
def test_a_machine_in_any_spelling(capsys, names, preset):
    assert all(f"  {preset} " in said(capsys, "--for", name) for name in names)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("Haswell", "haswell"),
        ("Zen 4", "znver4"),
        ("Sapphire Rapids", "sapphirerapids"),
        ("Cooper Lake", "cooperlake"),
        ("Lunar Lake", "lunarlake"),
        ("Graviton 3", "neoverse-v1"),
        ("Raspberry Pi 5", "cortex-a76"),
    ],
)
def test_a_cpus_features_are_those_in_clangs_table(catalog, name, model):
    cpu = hardware.find(name)
    lattice, option = catalog.lattices[cpu.arch], "-march" if cpu.arch == "x86_64" else "-mcpu"
    command = [Tools.default().path("zig"), "clang", f"--target={cpu.arch}-linux", f"{option}={model}"]
    macros = subprocess.check_output([*command, "-dM", "-E", "-xc", "-"], input="", text=True).split()
    odd = {"fp16": "FP16_VECTOR_ARITHMETIC", "i8mm": "MATMUL_INT8"}
    pattern = "__{}__" if cpu.arch == "x86_64" else "__ARM_FEATURE_{}"
    expected = {
        f for f in lattice.features if pattern.format(odd.get(f, f.upper().replace("-", "_"))) in macros
    }
    assert host.features_in(lattice, cpu.cpuinfo) == expected


def test_no_two_names_are_taken_for_one():
    table = hardware.documents.read_yaml(hardware.NAMES)
    for models in table["gpus"].values():
        assert all(hardware.find(name).model == model for model, names in models.items() for name in names)


def test_it_says_what_it_cannot_build(capsys):
    assert "no CUDA preset" in (old := said(capsys, "--for", "GTX 1080 Ti")) and "vulkan-any" in old
    assert "CUDA for Linux alone" in said(capsys, "*-windows-*", "--for", "H100")
    assert "this machine cannot build it" in said(capsys, "--for", "M2")
    assert "cannot build for" in said(capsys, "--for", "RISC-V", status=1)
    assert "the nearest are RTX 4090" in said(capsys, "--for", "RTX 40900", status=1)
    assert "knows no CPU or GPU" in said(capsys, "--for", "Graviton 9", status=1)


def test_a_cpuinfo_file_as_people_save_it(capsys, tmp_path):
    (path := tmp_path / "cpuinfo").write_bytes(b"\xef\xbb\xbfFeatures\t: fp asimd asimdhp asimddp\r\n\r\n")
    assert "aarch64-linux-cpu-nk " in said(capsys, "--for", str(path))
    path.write_text("isa\t: rv64imafdc\n")
    assert "is no cpuinfo of" in said(capsys, "--for", str(path), status=1)


def test_a_glob_lists_and_excludes(capsys, catalog, tmp_path):
    assert said(capsys).split() == list(catalog.presets)
    assert said(capsys, "x86_64-*-cpu-any,!*freebsd*,!*windows*") == "x86_64-linux-cpu-any\n"
    assert "excludes every preset" in said(capsys, "*-m1,!*metal*", status=1)
    assert "no preset matches" in said(capsys, "*,!vulcan", status=1)
    assert config.resolve(config.as_written({}, [], ["presets=[a, !b]"])).presets == ["a", "!b"]
    (path := tmp_path / "mine.yaml").write_text("presets: [any, !x86_64-linux-vulkan-any ]\n")
    with pytest.raises(LlamakeError, match="quote a leading !"):
        config.read(path)
