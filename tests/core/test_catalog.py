import json
from pathlib import Path

import pytest

from llamake.base.errors import LlamakeError
from llamake.presets import components, listings
from llamake.presets.catalog import BACKENDS, LATTICE, Catalog

REFERENCE = Path(__file__).parents[1] / "reference"


def edited(tmp_path, path, old, new):
    assert old in path.read_text()
    (tmp_path / path.name).write_text(path.read_text().replace(old, new, 1))
    return tmp_path / path.name


def parts(catalog, name):
    return {part.name for part in components.of(catalog.backend(catalog[name]), catalog[name])}


@pytest.mark.parametrize("name", ["CMakePresets.json", "artefacts.json"])
def test_the_listings_equal_the_reference(catalog, name):
    assert json.loads(listings.WRITERS[name](catalog)) == json.loads((REFERENCE / name).read_text())


def test_the_reference_page_has_a_row_for_each_code_and_config(catalog):
    page = listings.reference(catalog)
    assert "| `ylkkk` | x86_64_v3 | avx f16c fma avx2 bmi2 |" in page
    assert "| gfx906 | - |" in page
    assert "| gfx908 | rocWMMA |" in page
    assert "| m5 | apple-m4 | 16.0 | BF16 |" in page


def test_a_new_feature_is_an_edit_to_config_and_keeps_the_old_codes(catalog, tmp_path):
    grown = Catalog.load(lattice=edited(tmp_path, LATTICE, "sve2, sme]", "sve2, sme, bf16]"))
    assert grown["aarch64-linux-cpu-ko"].flags == "-mcpu=generic+bf16"
    assert all(grown[name].variables == preset.variables for name, preset in catalog.presets.items())


@pytest.mark.parametrize("spelling", ["121", '"121"'])
def test_a_new_gpu_architecture_is_an_edit_to_config(catalog, tmp_path, spelling):
    grown = Catalog.load(backends=edited(tmp_path, BACKENDS, "120]", f"120, {spelling}]"))
    assert grown.presets.keys() - catalog.presets.keys() == {
        "x86_64-linux-cuda-121",
        "aarch64-linux-cuda-121",
    }
    assert grown["x86_64-linux-cuda-probe"].variables["LLAMA_INSTALL_PROBE_ARCHS"].endswith("120,121")


def test_globs_select_each_preset_once(catalog):
    assert len(catalog.select(["x86_64-linux-cpu-*", "*-linux-cpu-ylkkk"])) == 30
    assert len(catalog.select(["*"])) == 262


def test_a_glob_that_matches_nothing_suggests_the_nearest(catalog):
    with pytest.raises(LlamakeError, match=r'did you mean "x86_64-linux-vulkan-\*"'):
        catalog.select(["host", "x86_64-linux-vulcan-*"])


def test_presets_share_all_that_does_not_differ(catalog):
    assert parts(catalog, "x86_64-linux-vulkan-ylkkk") - parts(catalog, "x86_64-linux-vulkan-kkkkk") == {
        "ggml-cpu-x86_64-linux-gnu-ylkkk"
    }
    assert parts(catalog, "x86_64-windows-vulkan-ylkkk") - parts(catalog, "x86_64-windows-cpu-ylkkk") == {
        "ggml-vulkan-x86_64-windows-gnu"
    }
    second = parts(catalog, "x86_64-linux-cuda-80") - parts(catalog, "x86_64-linux-cuda-90")
    assert second
    assert all(name.startswith("ggml-cuda-") for name in second)
