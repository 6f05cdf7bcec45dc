"""A GPU binary holds code for the GPU in its name."""

import struct
import zlib

import lz4.block
import pytest
import zstandard

from audit.workshop import CATALOG, catalog_with, failure, passes
from llamake import cli

VARIANTS = CATALOG["x86_64-linux-cpu-any"].variants

GGML, VENDOR = b"\x7fELF _Z9mul_mat_qIL9ggml_type2E" * 9, b"\x7fELF sm80_xmma_gemm" * 9
PTX, CUBIN = 1, 2
PACKERS = {
    0: bytes,
    0x2000: lambda data: lz4.block.compress(data, store_size=False),
    0x8000: zstandard.compress,
}


def fatbin(images, code=GGML, flags=0):
    packed = PACKERS[flags & 0xF000](code)
    padded = packed + bytes(-len(packed) % 8)
    sizes = (len(packed), len(code)) if flags & 0xF000 else (0, 0)
    body = b"".join(
        struct.pack("<HHIQI8xI8xQ8xQ", kind, 0x101, 64, len(padded), sizes[0], arch, flags | 0x11, sizes[1])
        + padded
        for kind, arch in images
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def bundle(*gpus, code=b"\x7fELF CCOB"):
    entries = {"host-x86_64-unknown-linux-gnu-": b""} | {
        f"hipv4-amdgcn-amd-amdhsa--{gpu}": code for gpu in gpus
    }
    head, body = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)), b""
    for name, content in entries.items():
        head += struct.pack("<QQQ", 4096 + len(body), len(content), len(name)) + name.encode()
        body += content
    return head.ljust(4096, b"\0") + body


def compressed(plain, version, method):
    packed = (zlib.compress, zstandard.compress)[method](plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(packed), len(plain)),
        3: struct.pack("<QQ", 32 + len(packed), len(plain)),
    }
    return b"CCOB" + struct.pack("<HH", version, method) + sizes[version] + bytes(8) + packed


def linked(shop, section, *units, driver="libc.so.6", variants=VARIANTS):
    return shop.elf(data={section: bytes(24).join(units) or b"\0"}, needs={driver: None}, variants=variants)


@pytest.mark.parametrize("flags", PACKERS)
def test_cublas_does_not_vouch_for_ggmls_kernels(shop, flags):
    cublas = [fatbin([(CUBIN, 80), (CUBIN, 90)], VENDOR, flags), fatbin([(CUBIN, 80)], VENDOR, flags)]
    binary = linked(shop, ".nv_fatbin", fatbin([(CUBIN, 90), (PTX, 90)], flags=flags), *cublas)
    assert passes(binary, "x86_64-linux-cuda-90")["notes"][-1] == "device code: 1 kernel files for sm_90"
    assert "no device code for sm_80, only for compute_90, sm_90" in failure(binary, "x86_64-linux-cuda-80")
    assert "no device code for sm_90" in failure(linked(shop, ".nv_fatbin", *cublas), "x86_64-linux-cuda-90")


def test_120a_is_120(shop):
    passes(linked(shop, ".nv_fatbin", fatbin([(CUBIN, 120)], flags=0x108000)), "x86_64-linux-cuda-120")


@pytest.mark.parametrize(
    ("units", "cause"),
    [
        ([], "nor for any other GPU"),
        ([fatbin([(PTX, 90)])], "only for compute_90"),
        ([fatbin([(CUBIN, 90)]), fatbin([(CUBIN, 86)])], "in 1 of its 2 kernel files"),
        ([fatbin([(CUBIN, 90)])[:-9]], "damaged"),
        ([fatbin([(CUBIN, 90)], flags=0x8000).replace(zstandard.FRAME_HEADER, b"????")], "damaged"),
    ],
)
def test_faulty_cuda_code(shop, units, cause):
    assert cause in failure(linked(shop, ".nv_fatbin", *units), "x86_64-linux-cuda-90")


@pytest.mark.parametrize("library", ["libcuda.so.1", "libcublas.so.13", "libvulkan.so.1"])
def test_a_binary_needs_no_library_of_a_gpu_to_start(shop, library):
    binary = linked(shop, ".nv_fatbin", fatbin([(CUBIN, 90)]), driver=library)
    for preset in ("x86_64-linux-cuda-90", "x86_64-linux-vulkan-kkkkk"):
        assert f"needs the library {library}" in failure(binary, preset)


@pytest.mark.parametrize("packing", [None, (1, 0), (2, 0), (2, 1), (3, 1)])
def test_rocm_bundles(shop, packing):
    units = [bundle("gfx90a:xnack-"), bundle("gfx90a", "gfx1100")]
    binary = linked(shop, ".hip_fatbin", *(compressed(unit, *packing) if packing else unit for unit in units))
    assert passes(binary, "x86_64-linux-rocm-gfx90a")["notes"][-1] == "device code: 2 kernel files for gfx90a"
    assert "only for gfx90a, in 1 of its 2" in failure(binary, "x86_64-linux-rocm-gfx1100")


@pytest.mark.parametrize(
    ("unit", "cause"),
    [
        (bundle("gfx1100", code=b""), "only for nothing"),
        (bundle("gfx1100")[:200], "damaged"),
        (b"CCOB\x09\0\0\0", "version 9"),
    ],
    ids=["empty", "cut", "newer"],
)
def test_faulty_rocm_code(shop, unit, cause):
    assert cause in failure(linked(shop, ".hip_fatbin", unit), "x86_64-linux-rocm-gfx1100")


def test_a_vulkan_binary_holds_spirv(shop):
    module = struct.pack("<7I", 0x07230203, 0x10500, 0xD000B, 42, 0, 0x20011, 1)
    preset = "x86_64-linux-vulkan-kkkkk"
    binary = linked(shop, ".rodata", module, module, variants=())
    assert passes(binary, preset)["notes"] == ["device code: 2 SPIR-V modules"]
    assert "no SPIR-V" in failure(linked(shop, ".rodata", module[:4] + bytes(40)), preset)


def test_cublas_host_code_is_excused_but_ggmls_is_not(shop):
    def binary(*code, sign=b"CUBLASLT_LOG_LEVEL"):
        data = {".nv_fatbin": fatbin([(CUBIN, 90)]), ".rodata": sign}
        return shop.elf(code, data=data, needs={"libc.so.6": None}, variants=VARIANTS)

    cublas = binary("vfmadd231ps zmm0, zmm1, zmm2", "vmovss xmm0, [rax]", "shlx eax, ebx, ecx")
    name, static = "x86_64-linux-cuda-90", catalog_with(cublas="static")
    assert sum("cuBLAS" in note for note in passes(cublas, name, catalog=static)["notes"]) == 2
    assert "it uses avx512f" in failure(cublas, name)
    assert "it uses avx512f" in failure(cublas, "x86_64-linux-cuda-probe", catalog=static)
    assert "it uses avx," in failure(binary("vpmaddubsw xmm0, xmm1, xmm2"), name, catalog=static)
    assert "it uses avx," in failure(binary("vmovss xmm0, [rax]", sign=b"none"), name, catalog=static)


@pytest.mark.parametrize(
    ("needs", "cause"),
    [
        ({"libc.so.6": "GLIBC_2.35"}, "it needs glibc 2.35, above the ceiling of 2.28"),
        ({"libstdc++.so.6": None}, "it needs the library libstdc++.so.6"),
    ],
)
def test_only_a_cuda_binary_that_gcc_builds_may_need_more_of_the_system(shop, capsys, needs, cause):
    binary = shop.elf(data={".nv_fatbin": fatbin([(CUBIN, 90)])}, needs=needs, variants=VARIANTS)

    def audit(config):
        options = ["--preset", "x86_64-linux-cuda-90", "--configfile", str(shop.file(".yaml", config))]
        return cli.main(["audit", str(binary), *options])

    assert audit("version: b1") == 1 and cause in capsys.readouterr().err
    assert audit("cublas: static") == audit(f"tools: {{cuda: '{shop.folder}'}}") == 0
