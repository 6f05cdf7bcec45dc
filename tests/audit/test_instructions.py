"""No instruction beyond the promise, and the promised fast paths."""

import random

import pytest
import yaml

from audit.workshop import CATALOG, TELLING, Workshop, failure, passes, telling
from llamake.audit import aarch64
from llamake.audit.rules import RULES
from llamake.catalog import all_presets
from llamake.catalog.all_presets import Catalog

KK, KKKKK, LKKKK, YLKKK = (f"{a}-linux-cpu-{c}" for a, c in [
    ("aarch64", "kk"), ("x86_64", "kkkkk"), ("x86_64", "lkkkk"), ("x86_64", "ylkkk")
])  # fmt: skip


@pytest.mark.parametrize("feature", ["avx2", "bmi2"])
def test_code_beyond_the_promise_names_instruction_and_function(shop, feature):
    binary = shop.elf([TELLING["avx"], TELLING[feature]])
    named = failure(binary, LKKKK, binary.with_suffix(".map"))
    assert f"it uses {feature}" in named
    assert f"`{TELLING[feature]}` at 0x" in named
    assert " in hot_loop " in named
    for symbols in (None, shop.file(".map", ""), shop.file(".map", b"\xff\xfe no map")):
        assert failure(binary, LKKKK, symbols) == named.replace(" in hot_loop", "")


def test_functions_are_named_from_an_unstripped_file(shop):
    stripped, whole = shop.elf([TELLING["avx"]]), shop.elf([TELLING["avx"]], strip=False)
    assert " in hot_loop " in failure(whole, KKKKK)
    assert " in hot_loop " in failure(stripped, KKKKK, whole)


def test_functions_are_named_from_a_map_of_gnu_ld(shop):
    binary = shop.elf([TELLING["avx"]], link=["-Ttext=0x401000"])
    section = " .text.long_section_name\n                0x0000000000401000       0x10 kernels.o\n"
    symbols = "                0x0000000000401000                _start\n"
    symbols += "                0x0000000000401001                dot(float*, int)\n"
    assert " in dot(float*, int) " in failure(binary, KKKKK, shop.file(".map", section + symbols))
    assert " in kernels.o " in failure(binary, KKKKK, shop.file(".map", section))


def test_a_baseline_binary_under_a_fast_name_fails(shop):
    binary = shop.elf(["addps xmm0, xmm1", "tzcnt eax, ebx", "xgetbv"])
    assert passes(binary, KKKKK)["status"] == "passed"
    message = failure(binary, YLKKK)
    assert all(f"the {name} fast path is missing" in message for name in ("avx", "f16c", "fma", "avx2"))


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_each_feature_set_passes_as_itself_and_as_nothing_slower_or_faster(tmp_path, arch):
    points = CATALOG.lattices[arch].points
    for code, features in points.items():
        binary = Workshop(tmp_path).elf(telling(features), arch)
        passes(binary, f"{arch}-linux-cpu-{code}")
        above = {other: more for other, more in points.items() if more > features}
        below = {other: less for other, less in points.items() if less < features}
        for other, less in below.items():
            if not any(between > less for between in below.values()):
                assert "does not promise" in failure(binary, f"{arch}-linux-cpu-{other}")
        for other, more in above.items():
            if any(between < more for between in above.values()):
                continue
            if more - features == {"sme"}:
                assert "sme: no fast path" in str(passes(binary, f"{arch}-linux-cpu-{other}")["notes"])
            elif more - features == {"avx512vbmi"}:
                assert "only recent sources" in str(passes(binary, f"{arch}-linux-cpu-{other}")["notes"])
            elif more - features == {"avxvnni"} and "avx512vnni" in features:
                assert "avxvnni: llama.cpp" in str(passes(binary, f"{arch}-linux-cpu-{other}")["notes"])
            else:
                assert "fast path is missing" in failure(binary, f"{arch}-linux-cpu-{other}")


def test_amx_is_expected_except_on_freebsd_where_llama_cpp_never_turns_it_on(shop):
    features = CATALOG.lattices["x86_64"].points["krxzq"]
    without = telling({name for name in features if not name.startswith("amx")})
    assert "the amx-int8 fast path is missing" in failure(shop.elf(without), "x86_64-linux-cpu-krxzq")

    def freebsd(code):
        return shop.elf(code, freebsd=True, needs={"libc.so.7": "FBSD_1.0"})

    name = "x86_64-freebsd-cpu-krxzq"
    for code in (without, telling(features)):
        assert "amx-int8: no fast path is checked: llama.cpp" in str(passes(freebsd(code), name)["notes"])
    assert "the avx512vnni fast path is missing" in failure(freebsd(telling({"avx", "avx2"})), name)


def test_a_minor_fast_path_is_only_noted(shop):
    notes = passes(shop.elf(telling({"avx", "f16c", "fma", "avx2"})), YLKKK)["notes"]
    assert any(note.startswith("bmi2: it has no instruction") for note in notes)


@pytest.mark.parametrize(
    ("line", "without", "within"),
    [
        ("popcnt eax, ebx", "kkkkk", "lkkkk"),
        ("lahf", "kkkkk", "lkkkk"),
        ("pshufb xmm0, xmm1", "kkkkk", "lkkkk"),
        ("lzcnt eax, ebx", "qkkkk", "ylkkk"),
        ("andn eax, ebx, ecx", "qkkkk", "ylkkk"),
        ("movbe eax, [rbx]", "qkkkk", "ylkkk"),
        ("vbroadcastss ymm0, xmm1", "qkkkk", "ylkkk"),
        ("vaddps ymm16, ymm1, ymm2", "klokk", "klzkk"),
        ("ldadd x0, x1, [x2]", "kk", "lk"),
        ("ldapr x0, [x1]", "nk", "qk"),
        ("retaa", "nk", "qk"),
        ("bfdot v0.4s, v1.8h, v2.8h", "ql", "qm"),
        ("smmla z0.s, z1.b, z2.b", "uk", "yk"),
        ("cntb x0", "qm", "ym"),
        ("smstart", "rk", "qm"),
    ],
)
def test_what_a_baseline_or_an_encoding_implies(shop, line, without, within):
    arch = "x86_64" if len(within) == 5 else "aarch64"
    points = CATALOG.lattices[arch].points
    passes(shop.elf([line, *telling(points[within])], arch), f"{arch}-linux-cpu-{within}")
    message = failure(shop.elf([line, *telling(points[without])], arch), f"{arch}-linux-cpu-{without}")
    assert f"`{line.split()[0]}" in message


def test_compatible_encodings_pass_with_their_reasons(shop):
    notes = passes(shop.elf(["endbr64", "tzcnt eax, ebx", "rdsspq rax"]), KKKKK)["notes"]
    assert [note.partition(":")[0] for note in notes] == ["exception"] * 2
    assert passes(shop.elf(["bti c", "paciasp", "autiasp", "chkfeat x16"], "aarch64"), KK)["notes"] == []


def test_an_exception_holds_only_behind_its_guard_and_up_to_its_count(shop):
    atomic = "casal x0, x1, [x2]"
    assert "outline atomics" in passes(shop.elf(["cbz w16, 1f", atomic, "1:"], "aarch64"), KK)["notes"][0]
    assert "(1 in all)" in failure(shop.elf(["cbz w16, 1f", atomic, "1:", atomic], "aarch64"), KK)
    unwinder = [
        "str za[w15, 0], [x16]",
        "addsvl x16, x16, #1",
        "smstop za",
        "cntd x0",
        "stg x0, [x0]",
        "gcspopm",
    ]
    assert len(passes(shop.elf(unwinder, "aarch64"), KK)["notes"]) == 4
    assert "`stg x0, [x0]`" in failure(shop.elf(["stg x0, [x0]"] * 40, "aarch64"), KK)


def test_miniaudios_lzcnt_passes_but_code_full_of_it_does_not(shop):
    assert "miniaudio" in passes(shop.elf(["lzcnt rdx, rax", "lzcnt r8, r9"] * 13), KKKKK)["notes"][0]
    assert "it uses lzcnt" in failure(shop.elf(["lzcnt rdx, rax"] * 500), KKKKK)


def test_config_adds_an_exception_for_some_presets(shop):
    binary = shop.elf(["aesenc xmm0, xmm1"])
    rule = {"sets": "AES", "reason": "the TLS library tests CPUID"}
    assert passes(binary, KKKKK, exceptions=[rule])["notes"] == ["exception: the TLS library tests CPUID"]
    assert "it uses aes" in failure(binary, KKKKK, exceptions=[rule | {"presets": "*-windows-*"}])


def test_an_offender_is_found_anywhere_in_long_code(shop):
    for before in (4094, 4095, 4096, 20000):
        binary = shop.elf(
            [f".rept {before}", "add rax, 1", ".endr", TELLING["avx"]], link=["-Ttext=0x400000"]
        )
        assert f"at {0x400001 + 4 * before:#x} (1 in all)" in failure(binary, KKKKK)


def test_undecodable_code_fails_but_data_does_not(shop):
    assert "no known instruction" in failure(shop.elf([".byte 0x06, 0x90"]), KKKKK)
    assert "`.word 0xffffffff`" in failure(shop.elf([".word 0xffffffff"], "aarch64"), KK)
    passes(shop.elf(["ldr x0, =0x4e829420ffffffff", "b 1f", ".ltorg", "1:"], "aarch64"), KK)
    constants = ["one: .double 1.0", "limit: .double 0.29", "fldln2", "fld st(0)", "fsub qword ptr [rip+one]"]
    passes(shop.elf([*constants, "fcom qword ptr [rip+limit]"]), KKKKK)
    assert "no known instruction" in failure(shop.elf(constants), KKKKK)
    passes(shop.elf(data={".rodata": bytes.fromhex("c5f458c2") * 8}), KKKKK)


def test_decoding_one_word_for_many_changes_no_result():
    generator = random.Random(7)
    words = {generator.getrandbits(32) for _ in range(20_000)}
    plain = {word: kind for word in words if (kind := aarch64.decode(word)).sets}
    assert aarch64.beyond_base(words) == plain


def test_a_new_feature_needs_only_config(shop):
    lattice = yaml.safe_load(all_presets.LATTICE.read_text())
    lattice["x86_64"]["features"].append("gfni")
    lattice["x86_64"]["baselines"] = {"gfni": "tremont"} | lattice["x86_64"]["baselines"]
    custom = Catalog.load(shop.file(".yaml", yaml.safe_dump(lattice, sort_keys=False)))
    preset = f"x86_64-linux-cpu-{custom.lattices['x86_64'].encode(frozenset(['gfni']))}"
    binary = shop.elf(["gf2p8mulb xmm0, xmm1"])
    notes = passes(binary, preset, catalog=custom)["notes"]
    assert "no entry for the baseline tremont" in notes[0]
    assert notes[1].startswith("gfni: no fast path is checked: audit.yaml has no entry")
    assert "it uses gfni" in failure(binary, KKKKK, catalog=custom)

    rules = RULES.read_text().replace("      avx: {", "      gfni: {fast_path: gf2p8*}\n      avx: {")
    message = failure(shop.elf(), preset, catalog=custom, rules=shop.file(".yaml", rules))
    assert "the gfni fast path is missing" in message


def any_binary(shop, catalog, arch="x86_64", common=(), **changed):
    """With a section for each variant, which holds its fast paths unless `changed` says otherwise."""
    code = [*common, "ret"]
    for variant in catalog[f"{arch}-linux-cpu-any"].variants:
        if (lines := changed.get(variant.config, telling(variant.features))) is not None:
            code += [f'.section {variant.section},"ax"', *lines, "ret", ".text"]
    return shop.elf(code, arch)


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_any_passes_with_each_variant_in_its_section(shop, catalog, arch):
    preset = catalog[f"{arch}-linux-cpu-any"]
    assert (
        f"CPU variants: {' '.join(preset.codes)}"
        in passes(any_binary(shop, catalog, arch), preset.name)["notes"]
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"common": [TELLING["avx2"]]}, "cpu-any: it uses avx2, which the preset does not promise"),
        ({"lkkkk": [TELLING["avx"], TELLING["avx2"]]}, "in the variant lkkkk, it uses avx2"),
        (
            {"qnkkk": telling({"avx", "f16c", "fma", "avx2"})},
            "in the variant qnkkk, the avxvnni fast path is missing",
        ),
        ({"knxzq": None}, "in the variant knxzq, its code is missing"),
    ],
)
def test_any_holds_each_variant_to_its_own_code_and_the_rest_to_the_baseline(shop, catalog, changes, message):
    assert message in failure(any_binary(shop, catalog, **changes), "x86_64-linux-cpu-any")


def test_an_instruction_of_the_runtime_is_no_fast_path(shop):
    """The unwinder of every aarch64 binary holds this one of SVE."""
    unwinder = ["cntd x0", TELLING["fp16"]]
    assert "the sve fast path is missing" in failure(shop.elf(unwinder, "aarch64"), "aarch64-linux-cpu-sk")
    assert passes(shop.elf([*unwinder, "cntd x0, vl4"], "aarch64"), "aarch64-linux-cpu-sk")
