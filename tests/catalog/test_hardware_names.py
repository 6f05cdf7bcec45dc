"""`llamake presets`."""

import random
import subprocess

import pytest

import write_gpu_names
from llamake import cli, config
from llamake.base import documents
from llamake.base.errors import LlamakeError
from llamake.catalog import hardware_names, served_hardware
from llamake.hardware import this_machine
from llamake.tools.toolbox import Tools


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


def test_a_gpu_that_comes_only_with_an_arm_cpu_is_not_named_for_x86_64(capsys, catalog):
    for name in ("DGX Spark", "NVIDIA GH200 480GB", "GB200", "Jetson Orin Nano"):
        assert "x86_64" not in said(capsys, "--for", name)
    for name in ("B200", "H200", "NVIDIA Corporation GB102", "NVIDIA Corporation GB202"):
        assert "x86_64-linux-cuda-any" in said(capsys, "--for", name)
    arm, x86 = (
        served_hardware.served([catalog[f"{arch}-linux-cuda-any"]], catalog) for arch in ("aarch64", "x86_64")
    )
    assert "DGX Spark" in arm and x86.startswith("x86_64 Linux with RTX PRO 6000, RTX 5090")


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
    cpu = hardware_names.find(name)
    lattice, option = catalog.lattices[cpu.arch], "-march" if cpu.arch == "x86_64" else "-mcpu"
    command = [Tools.default().path("zig"), "clang", f"--target={cpu.arch}-linux", f"{option}={model}"]
    macros = subprocess.check_output([*command, "-dM", "-E", "-xc", "-"], input="", text=True).split()
    odd = {"fp16": "FP16_VECTOR_ARITHMETIC", "i8mm": "MATMUL_INT8"}
    pattern = "__{}__" if cpu.arch == "x86_64" else "__ARM_FEATURE_{}"
    expected = {
        f for f in lattice.features if pattern.format(odd.get(f, f.upper().replace("-", "_"))) in macros
    }
    assert this_machine.features_in(lattice, cpu.cpuinfo) == expected


def listed(models_by_backend):
    return [
        (name, backend, model)
        for backend, models in models_by_backend.items()
        for model, names in models.items()
        for name in names
    ]


MAKERS = {"cuda": "NVIDIA", "rocm": "AMD", "metal": "Apple", "vulkan": "Intel"}


def found(name):
    try:
        return hardware_names.find(name)
    except LlamakeError:
        return None


def test_no_two_names_are_taken_for_one():
    """The two tables were made apart, so each also checks the other."""
    rows = listed(hardware_names.table().gpus) + listed(documents.read_yaml(hardware_names.PCI_NAMES))
    assert len(rows) > 500
    differing = {name for name, backend, model in rows if found(f"{MAKERS[backend]} {name}").model != model}
    # pci.ids files two under the chip of the MI300, and has one name on a Kepler chip too.
    assert differing == {"GT 1030", "Instinct MI350X", "Instinct MI355X"}


def test_a_name_is_never_taken_for_another_makers_part():
    for name, _, _ in listed(hardware_names.table().gpus):
        for maker in random.Random(name).sample(sorted(MAKERS.values()), 2):
            part = found(f"{maker} {name.split()[-1]}")
            assert part is None or part.maker == maker.lower()
    for name in ("Xeon 6900", "Apple A16", "AMD A10", "EPYC 7600", "GTX 580", "Intel Zen 4"):
        assert found(name) is None
    with pytest.raises(LlamakeError, match="could be GTX 780M or Radeon 780M"):
        hardware_names.find("780M")


@pytest.mark.parametrize(
    ("name", "model"),
    {
        "GTX 780M": "30",
        "Tesla M4": "52",
        "GeForce GTX TITAN": "35",
        "NVIDIA TITAN RTX": "75",
        "AMD Radeon RX 6700M": "gfx1031",
        "AMD Instinct MI250X / MI250": "gfx90a",
        "M4 Max": "m4",
        "Tesla V100-SXM2-16GB": "70",
        "Quadro RTX 4000 with Max-Q Design": "75",
        "NVIDIA A100-SXM4-80GB": "80",
        "NVIDIA A16": "86",
        "NVIDIA GeForce RTX 3050 Ti Laptop GPU": "86",
        "NVIDIA RTX 4000 SFF Ada Generation": "89",
        "01:00.0 VGA compatible controller: NVIDIA Corporation AD102 [GeForce RTX 4090] (rev a1)": "89",
        "NVIDIA GH200 480GB": "90",
        "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition": "120",
        "RTX 5000 Blackwell": "120",
        "AMD Radeon 780M Graphics": "gfx1103",
        "AMD Radeon(TM) 890M Graphics": "gfx1150",
        "AMD Radeon Graphics (RADV GFX1151)": "gfx1151",
        "AMD Radeon Graphics (RADV PHOENIX)": "gfx1103",
        "AMD Radeon RX 7900 XTX (RADV NAVI31)": "gfx1100",
        "AMD Radeon RX 6800M": "gfx1031",
        "Radeon RX 580 Series": "gfx803",
        "AMD Radeon AI PRO R9700": "gfx1201",
        "AMD Instinct MI355X": "gfx950",
        "Intel(R) Arc(tm) A770 Graphics (DG2)": "arc",
        "Mesa Intel(R) UHD Graphics 620 (KBL GT2)": "integrated",
        "Intel(R) Iris(R) Xe Graphics": "integrated",
    }.items(),
)
def test_the_names_that_drivers_print(name, model):
    assert hardware_names.find(name).model == model


@pytest.mark.parametrize(
    ("name", "family"),
    {
        "Core i7-12700K": "Alder Lake",
        "model name\t: 12th Gen Intel(R) Core(TM) i5-1235U\r\n": "Alder Lake",
        "11th Gen Intel(R) Core(TM) i7-1165G7 @ 2.80GHz": "Tiger Lake",
        "Intel(R) Core(TM) i7-10700K CPU @ 3.80GHz": "Comet Lake",
        "Intel(R) Core(TM) i9-7900X CPU @ 3.30GHz": "Skylake-X",
        "Intel(R) Core(TM) Ultra 7 155H": "Meteor Lake",
        "Intel(R) Core(TM) Ultra 7 258V": "Lunar Lake",
        "Intel(R) N100": "Alder Lake",
        "Intel(R) Xeon(R) CPU E5-2670 v2 @ 2.50GHz": "Ivy Bridge",
        "Intel(R) Xeon(R) Platinum 8375C CPU @ 2.90GHz": "Ice Lake",
        "INTEL(R) XEON(R) PLATINUM 8480+": "Sapphire Rapids",
        "Intel(R) Xeon(R) 6980P": "Granite Rapids",
        "Intel(R) Xeon(R) 6780E": "Sierra Forest",
        "Intel Xeon Processor (Cascadelake)": "Cascade Lake",
        "AMD EPYC 7763 64-Core Processor": "Zen 3",
        "AMD EPYC 9R14": "Zen 4",
        "AMD EPYC-Genoa Processor": "Zen 4",
        "AMD Ryzen 9 7950X3D 16-Core Processor": "Zen 4",
        "AMD Ryzen 7 7735HS with Radeon Graphics": "Zen 3",
        "AMD Ryzen 7 PRO 7840U w/ Radeon 780M Graphics": "Zen 4",
        "AMD RYZEN AI MAX+ 395 w/ Radeon 8060S": "Zen 5",
        "AMD Ryzen Threadripper PRO 5995WX 64-Cores": "Zen 3",
        "Raspberry Pi 5 Model B Rev 1.0": "Cortex-A76",
        "NVIDIA Grace": "Neoverse-V2",
    }.items(),
)
def test_the_names_that_cpuinfo_prints(name, family):
    assert hardware_names.find(name).cpuinfo == hardware_names.find(family).cpuinfo


def test_each_pattern_of_cpu_models_names_a_family():
    assert all(
        isinstance(found(family), hardware_names.Cpu) for _, family in hardware_names.table().cpu_models
    )


def test_names_are_taken_from_a_list_in_the_format_of_pci_ids():
    lines = [
        "1002  AMD",
        "\t0001  Navi 21 [Radeon RX 1/1 XT / 2 XT / Pro W3]",
        "\t\t1002 0001  Navi 22 [Board 4]",
        "10de  NVIDIA",
        "\t0001  AD104M [GeForce RTX 5 Max-Q / Mobile]",
        "\t0002  TU104 [GeForce RTX 5 Ti]",
        "\t0003  AD102 [RTX 6 Engineering Sample]",
        "\t0004  ZZ100 [RTX 7]",
        "10df  Another maker",
        "\t0001  AD102 [Card 8]",
    ]
    text = "\r\n".join(lines)
    assert write_gpu_names.names_by_model(text, "0001,\tC1,\tAMD Radeon RX 9M\r\n") == {
        "cuda": {"75": ["RTX 5 Ti"]},
        "rocm": {"gfx1030": ["Pro W3", "Radeon RX 1", "Radeon RX 2 XT", "Radeon RX 9M"]},
        "vulkan": {},
    }


def test_it_says_what_it_cannot_build(capsys):
    assert "no CUDA preset" in (old := said(capsys, "--for", "GTX 980")) and "vulkan-any" in old
    assert "CUDA for Linux and Windows alone" in said(capsys, "*-freebsd-*", "--for", "H100")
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
