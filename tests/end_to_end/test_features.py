"""Which of a preset's CPU flags a file of ggml-cpu is compiled with."""

import subprocess
import tarfile

import pytest

from audit.workshop import Workshop, failure, passes, telling
from llamake.base import files, layout
from llamake.compile import cmake_settings
from llamake.tools.toolbox import Tools
from workspace import BASELINE

AVX2, AVX_VNNI = "ylkkk", "qnkkk"

KERNEL = """
#include <kernels/choice.h>
const char *kernel(void) { return CHOICE; }
"""
MACROS = """
#include "choice.h"
#ifdef __AVXVNNI__
#define CHOICE "a kernel for VNNI"
#else
#define CHOICE "a plain kernel"
#endif
"""

# The square needs 25 bits, so only a fused multiplication leaves a rest.
QUANTIZERS = """
#include <stdio.h>
static volatile float factor = 1 + 0x1p-12f;
void quantize(void) {
#ifdef __AVX2__
    puts("quantizers=avx2");
#endif
    printf("rest=%g\\n", factor * factor - (1 + 0x1p-11f));
}
"""

PRODUCT = """
#include <arm_sve.h>
svint32_t product(svint32_t a, svint32_t b, svint32_t c) { return svmul_x(svptrue_b32(), b, c); }
"""


def ggml_cpu(work, code):
    """How many files were compiled and reused, and the library."""
    name = f"ggml-cpu-x86_64-linux-musl-{code}"
    work.run(archive := f"build/components/{name}.tar")
    with tarfile.open(work.folder / archive) as tar:
        (library,) = (tar.extractfile(member).read() for member in tar if member.name.endswith(".a"))
    return work.steps[f"component/{name}"]["counts"], library


def test_presets_share_a_file_that_tests_none_of_their_differences(work):
    folder = work.source / "ggml/src/ggml-cpu"
    (folder / "kernels").mkdir()
    (folder / "kernel.c").write_text(KERNEL)
    (folder / "kernels/choice.h").write_text('#pragma once\n#include "macros.h"\n')
    (folder / "kernels/macros.h").write_text(MACROS)
    with (work.source / "ggml/CMakeLists.txt").open("a") as file:
        file.write("target_sources(ggml-cpu PRIVATE src/ggml-cpu/kernel.c)\n")
        file.write("target_include_directories(ggml-cpu PRIVATE src/ggml-cpu)\n")

    counts, library = ggml_cpu(work, AVX2)
    assert counts == {"compiled": 2, "reused": 0} and b"a plain kernel" in library
    counts, library = ggml_cpu(work, AVX_VNNI)
    assert counts == {"compiled": 1, "reused": 1} and b"a kernel for VNNI" in library

    mark = '#ifdef __AVXVNNI__\nconst char mark[] = "a dot for VNNI";\n#endif\n'
    work.edit("ggml/src/ggml-cpu/dot.c", "#ifdef __AVX2__\n", f"{mark}#ifdef __AVX2__\n")
    counts, library = ggml_cpu(work, AVX_VNNI)
    assert counts == {"compiled": 1, "reused": 1} and b"a dot for VNNI" in library


@pytest.mark.parametrize(
    "test",
    [
        '#define NAME "kernels/hidden.h"\n#include NAME\n#ifdef HAS_VNNI',
        "#define HAS(feature) __AVX##feature##__\n#if HAS(VNNI)",
    ],
)
def test_a_file_gets_the_flags_however_it_tests_them(work, test):
    files.write(work.source / "include/kernels/hidden.h", "#ifdef __AVXVNNI__\n#define HAS_VNNI\n#endif\n")
    mark = f'{test}\nconst char mark[] = "a dot for VNNI";\n#endif\n'
    work.edit("ggml/src/ggml-cpu/dot.c", "#ifdef __AVX2__\n", f"{mark}#ifdef __AVX2__\n")
    assert b"a dot for VNNI" in ggml_cpu(work, AVX_VNNI)[1]


def test_a_kernel_for_vnni_gets_vbmi_only_if_it_tests_that_too(work):
    mark = '#if defined(__AVX512VNNI__)\nconst char mark[] = "a dot for VNNI";\n#endif\n'
    work.edit("ggml/src/ggml-cpu/dot.c", "#ifdef __AVX2__\n", f"{mark}#ifdef __AVX2__\n")
    assert b"a dot for VNNI" in ggml_cpu(work, "klxpk")[1]
    assert ggml_cpu(work, "klxrk")[0]["compiled"] == 0

    files.write(work.source / "include/hidden.h", "#ifdef __AVX512VBMI__\n#define HAS_VBMI\n#endif\n")
    hidden = '#define NAME "hidden.h"\n#include NAME\n#if defined(__AVX512VNNI__) && defined(HAS_VBMI)'
    work.edit("ggml/src/ggml-cpu/dot.c", "#if defined(__AVX512VNNI__)", hidden)
    assert b"a dot for VNNI" in ggml_cpu(work, "klxrk")[1]


def test_the_quantizers_of_ggml_base_get_a_presets_flags_and_round_alike(work):
    (work.source / "ggml/ggml-quants.c").write_text(QUANTIZERS)
    work.edit("ggml/CMakeLists.txt", "src/base.c)", "src/base.c ggml-quants.c)")
    work.edit("app/main.c", "    return 0;", "    void quantize(void);\n    quantize();\n    return 0;")
    plain, vectorised = work.build_in_process(BASELINE), work.build_in_process(f"x86_64-linux-cpu-{AVX2}")
    assert "quantizers" not in plain and vectorised["quantizers"] == "avx2"
    assert plain["rest"] == vectorised["rest"] == "0"


def compiler_flags(preset, folder, is_zig=True):
    given = [f"-DLLAMA_INSTALL_FLAGS={preset.flags}", f"-DLLAMAKE_IS_ZIG={is_zig}"]
    script = folder / "flags.cmake"
    script.write_text(
        f"include({cmake_settings.quote(str(layout.PACKAGE / 'llama_cpp/cmake/features.cmake'))})\n"
        'llamake_feature_flags(flags)\nmessage("${flags}")\n'
    )
    command = [Tools.default().path("cmake"), *given, "-P", script]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr.strip().split(";")


def multiplying(shop, preset, flags):
    """A binary with the preset's fast paths, and with what the compiler makes of a product of vectors."""
    source, assembly = shop.file(".c", PRODUCT), shop.file(".s")
    shop.zig("cc", "-target", "aarch64-linux-musl", "-O3", "-g0", *flags, "-S", source, "-o", assembly)
    (product,) = (line for line in assembly.read_text().splitlines() if line.startswith("\tmul\t"))
    return shop.elf([*telling(preset.features), product], "aarch64")


def test_sve_with_sme_does_not_bring_sve2(catalog, tmp_path):
    shop, preset = Workshop(tmp_path), catalog["aarch64-linux-cpu-ym"]
    assert "which the preset does not promise" in failure(
        multiplying(shop, preset, [preset.flags]), preset.name
    )
    assert (
        passes(multiplying(shop, preset, compiler_flags(preset, tmp_path)), preset.name)["status"] == "passed"
    )


@pytest.mark.parametrize("name", ["aarch64-linux-cpu-qm", "aarch64-linux-cpu-qn", "x86_64-linux-cpu-knxzq"])
def test_other_presets_keep_their_flags(catalog, tmp_path, name):
    assert compiler_flags(catalog[name], tmp_path) == catalog[name].flags.split()


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("x86_64-linux-cpu-kkkkk", "-march=x86-64"),
        ("x86_64-linux-cpu-ylkkk", "-march=x86-64-v3"),
        ("aarch64-linux-cpu-nk", "-march=armv8.2-a+fp16+dotprod"),
        ("aarch64-linux-cpu-ql", "-march=armv9-a+fp16+dotprod+i8mm+sve+sve2"),
    ],
)
def test_other_compilers_get_their_own_spelling(catalog, tmp_path, name, first):
    assert compiler_flags(catalog[name], tmp_path, is_zig=False)[0] == first
