import random
import re
import subprocess
import time
from pathlib import Path

import pytest

from installer.machine import Machine, rewrite, serving, worked
from llamake import cli
from llamake.base import files
from llamake.publish import site
from llamake.release import installer
from machinery import need
from release import stand_ins
from release.stand_ins import make, the_catalog

LINUX = "x86_64-linux-"
SMALL = [f"{LINUX}cpu-kkkkk", f"{LINUX}cpu-ylkkk", f"{LINUX}vulkan-ylkkk", f"{LINUX}vulkan-probe"]
EVERY_GPU = {"CUDA_GPU": "90", "ROCM_GPU": "gfx1100", "VULKAN_GPU": ""}


@pytest.fixture
def machine(folder):
    return Machine(folder)


@pytest.fixture(scope="module")
def sh(shared):
    return shared / "install.sh"


@pytest.fixture(scope="module")
def whole(shared):
    return make(
        shared / "whole", [name for name, preset in the_catalog().presets.items() if preset.config != "any"]
    )


@pytest.fixture(scope="session")
def www(shared):
    for version in ("b1", "b2"):
        site.publish(make(shared / version, SMALL, mark=version), shared / "www", version)
    return shared / "www"


def test_shellcheck_finds_nothing():
    result = subprocess.run([need("shellcheck"), installer.SCRIPT], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("shell", "programs"),
    [
        ("dash", ["curl", "sha256sum"]),
        ("bash", ["wget", "shasum"]),
        ("busybox", ["wget", "sha256sum"]),
        ("sh", ["fetch", "sha256"]),
    ],
)
def test_from_a_site_on_loopback(folder, sh, www, shell, programs):
    machine = Machine(folder, shell, programs)
    with serving(www) as address:
        for origin, arguments, version in [("/", [], "b2"), ("", ["--version=b1"], "b1"), ("/b2", [], "b2")]:
            result = machine.install(sh, address + origin, *arguments, CPU_CODE="knxzk")
            assert result.returncode == 0, result.stderr
            assert machine.installed() == f"{LINUX}cpu-ylkkk {version}"
        assert machine.install(sh, address, "--version", "b3").returncode == 111
    assert (machine.prefix / "bin/llama").stat().st_uid != 0


def test_from_folders(machine, sh, www):
    for origin, version in [(www, "b2"), (www / "b1", "b1"), (f"file://{www}", "b2")]:
        assert machine.install(sh, origin).returncode == 0
        assert machine.installed() == f"{LINUX}cpu-ylkkk {version}"


def test_the_defaults_are_the_scripts_own_release_and_the_home_folder(machine, www):
    assert machine.run("sh", www / "b1/install.sh").returncode == 0
    assert (machine.home / ".local/bin/llama").is_file()


@pytest.mark.parametrize("prefix", ["~/a b", "a b/", "-a $(b) * 'c'"])
def test_piped_into_a_shell_with_any_prefix(machine, sh, www, prefix):
    result = machine.run("sh", "-s", "--", "--from", www, f"--prefix={prefix}", stdin=sh.read_text())
    assert result.returncode == 0, result.stderr
    assert (machine.home / prefix.removeprefix("~/") / "bin/llama").is_file()


def test_a_cut_script_does_nothing(machine, sh, www):
    for cut in (3, 8, 500):
        machine.run("sh", "-s", "--", "--from", www, stdin=sh.read_text()[:-cut])
        assert not list(machine.home.iterdir())


def test_a_latest_that_was_saved_on_windows(machine, sh, www):
    with serving(www, latest=(200, b"\xef\xbb\xbfb1\r\n", 7)) as address:
        assert machine.install(sh, address).returncode == 0
    assert machine.installed().endswith("b1")


def test_a_host_that_answers_every_address_with_a_page(machine, sh, www):
    with serving(www, latest=(200, b"<html>", 6)) as address:
        assert machine.install(sh, f"{address}/b1").returncode == 0


@pytest.mark.parametrize(
    "name", ["llama-app.zst", "probe.zst", "featcode", "unzstd", "install.txt", "SHA256SUMS"]
)
@pytest.mark.parametrize("fault", ["changed", "cut", "missing"])
def test_a_damaged_download_exits_111_and_leaves_the_earlier_install(machine, sh, www, name, fault):
    assert machine.install(sh, www / "b1").returncode == 0
    changed = b'#!/bin/sh\n: >"$HOME/ran"\n'
    answer = {"changed": (200, changed, len(changed)), "cut": (200, changed, 999), "missing": (404, b"", 0)}
    with serving(www, **{name: answer[fault]}) as address:
        result = machine.install(sh, address)
    assert result.returncode == 111
    assert name in result.stderr
    assert machine.installed() == f"{LINUX}cpu-ylkkk b1" and not (machine.home / "ran").exists()


def test_a_cpu_that_has_no_preset_of_its_own(machine, sh, whole):
    """Zen 6, with AVX-VNNI masked by a hypervisor."""
    assert machine.install(sh, whole, CPU_CODE="klxzk").returncode == 0
    assert machine.installed() == f"{LINUX}cpu-klxrk"


def test_any_is_taken_unless_the_release_has_a_closer_fit_than_it_holds(machine, folder, sh):
    tree = make(folder / "both", [f"{LINUX}cpu-{config}" for config in ("any", "ylkkk", "knxrk")])
    for code, config in {"kkkkk": "any", "ylkkk": "any", "knxzk": "knxrk", "knxzq": "any"}.items():
        assert machine.install(sh, tree, CPU_CODE=code).returncode == 0
        assert machine.installed() == f"{LINUX}cpu-{config}"


def sample(arch, count):
    lattice, chance = the_catalog().lattices[arch], random.Random(7)
    for _ in range(count):
        if chance.random() < 0.3:
            yield "".join(chance.choices("klmnopqrstuvwxyz", k=chance.randint(1, 7)))
        else:
            near = chance.choice(list(lattice.points.values())) ^ {chance.choice(lattice.features)}
            yield lattice.encode(lattice.close(near))


@pytest.mark.parametrize(("arch", "count"), [("aarch64", 15), ("x86_64", 40)])
def test_it_agrees_with_select(machine, sh, whole, capsys, arch, count):
    chosen = set()
    for code in sample(arch, count):
        assert cli.main(["select", "--arch", arch, code]) == 0
        chosen.add(best := capsys.readouterr().out.strip())
        assert machine.install(sh, whole, MACHINE=arch, SYSTEM="FreeBSD", CPU_CODE=code).returncode == 0
        assert machine.installed() == f"{arch}-freebsd-cpu-{best}", code
    assert len(chosen) > count / 3


def test_it_chooses_among_what_the_release_has(machine, folder, sh):
    lattice = the_catalog().lattices["x86_64"]
    built = random.Random(3).sample(sorted(lattice.points.keys() - {"kkkkk"}), 8)
    tree = make(folder / "some", [f"{LINUX}cpu-{code}" for code in built])
    for code in ["kkkkk", *sample("x86_64", 15)]:
        fits = [c for c in lattice.preference if c in built and lattice.points[c] <= lattice.decode(code)]
        result = machine.install(sh, tree, CPU_CODE=code)
        if fits:
            assert machine.installed() == f"{LINUX}cpu-{fits[0]}"
        else:
            assert result.returncode == 111 and "it lacks " in result.stderr


@pytest.mark.parametrize(
    ("environment", "expected", "reasons"),
    [
        (EVERY_GPU | {"SKIP_CUDA": "0"}, "cuda-90", []),
        (EVERY_GPU | {"SKIP_CUDA": "1"}, "rocm-gfx1100", ["cuda: SKIP_CUDA is set"]),
        (EVERY_GPU | {"SKIP_CUDA": "1", "SKIP_ROCM": "yes"}, "vulkan-ylkkk", ["rocm: SKIP_ROCM is set"]),
        ({"VULKAN_GPU": "", "SKIP_VULKAN": "1"}, "cpu-ylkkk", ["vulkan: SKIP_VULKAN is set"]),
        ({}, "cpu-ylkkk", ["no CUDA driver", "no ROCM driver", "no VULKAN driver"]),
        ({"ROCM_GPU": "gfx1012", "VULKAN_GPU": ""}, "vulkan-ylkkk", ["no binary for gfx1012"]),
        (
            EVERY_GPU | {"CUDA_FAULT": "crash", "ROCM_FAULT": "blind", "VULKAN_FAULT": "blind"},
            "cpu-ylkkk",
            ["status 127: cannot load the library", "gfx1100 found no device", "ylkkk found no device"],
        ),
    ],
)
def test_it_goes_on_to_the_next_backend_and_says_why(machine, sh, whole, environment, expected, reasons):
    result = machine.install(sh, whole, **environment)
    assert result.returncode == 0 and machine.installed() == LINUX + expected
    assert [reason for reason in reasons if reason not in result.stderr] == []


def test_a_binary_that_does_not_start_replaces_nothing(machine, sh, www):
    machine.install(sh, www / "b1")
    result = machine.install(sh, www, CPU_FAULT="crash")
    assert result.returncode == 111 and "cannot load the library" in result.stderr
    assert machine.installed().endswith("b1")


def test_a_release_with_some_gpu_presets_brings_their_probes(machine, folder, sh):
    names = ["cuda-80", "cuda-86", "cuda-120", "rocm-gfx1100", "vulkan-any"]
    tree = make(folder / "some", [LINUX + name for name in names])
    assert sorted(path.parts[-3] for path in tree.rglob("probe.zst")) == ["cuda", "rocm", "vulkan"]
    for gpu, expected in [("89", "cuda-86"), ("120", "cuda-120"), ("100", "cuda-86"), ("75", "vulkan-any")]:
        result = machine.install(sh, tree, CUDA_GPU=gpu, VULKAN_GPU="")
        assert machine.installed() == LINUX + expected
    assert "rocm: the probe ended" in result.stderr


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"SYSTEM": "Darwin", "MACHINE": "arm64", "CHIP": "Apple M3 Pro"}, "aarch64-macos-metal-m3"),
        ({"SYSTEM": "Darwin", "MACHINE": "x86_64", "CHIP": "Apple M10"}, "aarch64-macos-metal-m5"),
        ({"SYSTEM": "Darwin", "MACHINE": "arm64", "CHIP": "Apple A18 Pro"}, "aarch64-macos-metal-a18"),
        ({"SYSTEM": "Darwin", "MACHINE": "arm64", "CHIP": "Apple A12Z"}, "aarch64-macos-metal-m1"),
        ({"SYSTEM": "MINGW64_NT-10.0-26200-ARM64", "CPU_CODE": "qk"}, "aarch64-windows-cpu-qk"),
        ({"SYSTEM": "FreeBSD", "MACHINE": "amd64"}, "x86_64-freebsd-cpu-ylkkk"),
        (
            {"SYSTEM": "MINGW64_NT-10.0", "CPU_CODE": "ylkkk\r", "VULKAN_GPU": ""},
            "x86_64-windows-vulkan-ylkkk",
        ),
    ],
)
def test_other_systems(machine, sh, whole, environment, expected):
    assert machine.install(sh, whole, **environment).returncode == 0
    assert machine.installed("llama.exe" if "windows" in expected else "llama") == expected


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["--fast"], {}, 'unknown argument "--fast"'),
        (["--version"], {}, "--version needs a value"),
        (["--version", "../b1"], {}, "is no version"),
        (["--version", "b3"], {}, "found no release at"),
        (["--from", "nowhere"], {}, "is no folder"),
        (["--prefix", "/proc/llama"], {}, "cannot write to"),
        ([], {"MACHINE": "riscv64"}, "has nothing for riscv64-linux"),
        ([], {"LLAMA_INSTALL_TRIAL_TIMEOUT": "5m"}, "is no number of seconds"),
        ([], {"CPU_CODE": "Segfault"}, "no feature code"),
    ],
)
def test_each_refusal_names_its_cause(machine, sh, www, arguments, environment, cause):
    result = machine.install(sh, www, *arguments, **environment)
    assert result.returncode == 111 and cause in result.stderr


def test_nothing_is_installed_unchecked(folder, sh, www):
    result = Machine(folder, programs=[]).install(sh, www)
    assert result.returncode == 111 and "install sha256sum" in result.stderr


def test_a_download_program_that_cannot_do_its_job_gives_way_to_another(folder, sh, www):
    machine = Machine(folder, programs=["wget", "sha256sum"])
    files.write(
        machine.path / "curl",
        stand_ins.script("echo 'curl: (23) Failure writing' >&2; exit 23"),
        executable=True,
    )
    with serving(www) as address:
        assert machine.install(sh, address).returncode == 0
        (machine.path / "wget").unlink()
        assert "Failure writing" in machine.install(sh, address).stderr


@pytest.mark.parametrize(
    ("shell", "programs"),
    [("dash", ["curl", "sha256sum"]), ("bash", ["wget", "sha256sum"]), ("busybox", ["wget", "sha256sum"]),
     ("sh", ["fetch", "sha256"])],
)  # fmt: skip
def test_each_download_program_resumes_what_a_killed_install_left(folder, sh, www, shell, programs):
    machine, packed = Machine(folder, shell, programs), "x86_64/linux/cpu/ylkkk/llama-app.zst"
    state = machine.prefix / "share/llama-install"
    machine.run("mkdir", "-p", state)
    machine.run("sh", "-c", 'tail -c +1 "$0" | sed 2q >"$1"', www / "b2" / packed, state / "llama.part")
    left = (state / "llama.part").stat().st_size
    with serving(www, asked := [], **{packed: "break"}) as address:
        worked(machine.install(sh, address, CPU_FAULT="silent"))
    assert [part for path, part in asked if path.endswith(packed)] == [f"bytes={left}-"]


def test_a_system_without_glibc_is_told_so(machine, folder, sh):
    tree = make(folder / "tree", SMALL)
    # A real program, but for the name of its dynamic loader.
    program, count = re.subn(rb"(/ld-linux\S+\.so\.)\d", rb"\g<1>9", Path(need("true")).read_bytes())
    if not count:
        pytest.skip("this system's programs do not use glibc")
    rewrite(tree, "x86_64/linux/vulkan/probe/probe.zst", stand_ins.stored(program))
    said = worked(machine.install(sh, tree))
    assert "not using vulkan: the probe needs glibc, and this system has no /lib" in said


def test_by_default_a_trial_may_take_over_five_minutes(machine, sh, www):
    """While the trial runs, the installer's seconds pass at once. It says once a minute that it waits."""
    (machine.path / "sleep").unlink()
    body = f'[ -e "$HOME/hurry" ] || exec {need("sleep")} "$1"'
    files.write(machine.path / "sleep", stand_ins.script(body), executable=True)
    is_over = '[ "$(grep -c "up to .* the trial" said)" -gt 5 ] || ! kill -0 $PPID'
    trial = f": >hurry; until {is_over}; do :; done; rm hurry"
    install = ["sh", sh, "--from", www, "--prefix", machine.prefix]
    worked(machine.run("sh", "-c", '"$@" 2>said', "-", *install, VULKAN_GPU="", DURING_TRIAL=trial))
    assert machine.installed() == f"{LINUX}vulkan-ylkkk b2"


def test_a_stall_under_busybox(folder, sh, www):
    machine = Machine(folder, "busybox", ["wget", "sha256sum"])
    with serving(www, **{"llama-app.zst": "stall"}) as address:
        result = machine.install(sh, address, LLAMA_INSTALL_TIMEOUT="1")
    assert result.returncode == 111 and "no data for 1 s" in result.stderr


@pytest.mark.slow
def test_killed_at_any_moment_it_leaves_the_old_program_or_the_new(machine, sh, www):
    chance, start = random.Random(5), time.monotonic()
    machine.install(sh, www / "b1")
    whole_s, found = time.monotonic() - start, set()
    for _ in range(50):
        before = machine.run(machine.prefix / "bin/llama").stdout
        machine.install(
            sh, www / ("b2" if "b1" in before else "b1"), killed_after=chance.uniform(0, 1.3 * whole_s)
        )
        found.add((after := machine.run(machine.prefix / "bin/llama").stdout.split()[-1], after in before))
    assert {version for version, _ in found} <= {"b1", "b2"} and any(is_same for _, is_same in found)
    assert machine.install(sh, www).returncode == 0 and machine.installed().endswith("b2")
    assert machine.install(sh, www, "--uninstall").returncode == 0 and not machine.prefix.exists()
