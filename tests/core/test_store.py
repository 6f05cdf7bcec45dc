import errno
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from llamake import cli
from llamake.base import files, layout
from llamake.base.errors import LlamakeError
from llamake.cache import keys, upkeep
from llamake.cache.store import Store
from llamake.presets.catalog import Catalog

KEY, OTHER = "a" * 64, "b" * 64


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "cache")


def damage(path, how):
    data = path.read_bytes()
    if how == "missing":
        path.unlink()
    else:
        middle = len(data) // 2
        path.write_bytes(
            data[:middle] + (b"" if how == "cut" else bytes([data[middle] ^ 1]) + data[middle + 1 :])
        )


def test_run_bits_are_kept_and_a_restored_file_is_a_copy(store, tmp_path):
    files.write(tmp_path / "tool", b"tool", executable=True)
    store.save(KEY, {"tool": tmp_path / "tool", "data": b""})
    outputs = {"tool": tmp_path / "out/tool", "data": tmp_path / "out/data"}
    store.restore(KEY, outputs)
    assert [files.is_executable(path) for path in outputs.values()] == [True, False]
    outputs["tool"].write_bytes(b"scribbled")
    assert store.restore(KEY, outputs)
    assert outputs["tool"].read_bytes() == b"tool"


@pytest.mark.parametrize(
    ("kind", "how"),
    [
        ("objects", "missing"),
        ("objects", "cut"),
        ("objects", "altered"),
        ("entries", "cut"),
        ("entries", "altered"),
    ],
)
def test_damage_is_said_and_dropped_and_writes_nothing(store, tmp_path, caplog, kind, how):
    content = bytes(range(256)) * 9
    store.save(KEY, {"first": b"whole", "second": content})
    damage(store.path(kind, KEY if kind == "entries" else files.digest(content)), how)
    assert store.restore(KEY, {"first": tmp_path / "out/first", "second": tmp_path / "out/second"}) is None
    assert "is damaged" in caplog.text
    assert list(tmp_path.glob("out/*")) == []
    assert store.entry(KEY) is None


def test_an_entry_under_another_key_is_no_hit(store):
    store.save(KEY, {"a": b"one"})
    store.save(OTHER, {"a": b"two"})
    shutil.copyfile(store.path("entries", KEY), store.path("entries", OTHER))
    assert store.load(OTHER) is None


def test_a_full_disk_is_explained_and_leaves_nothing(store, monkeypatch):
    def full(source, target, size):
        target.write(source.read(1))
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(shutil, "copyfileobj", full)
    with pytest.raises(LlamakeError, match="No space left on device\n  free some space"):
        store.save(KEY, {"a": b"content"})
    assert [path for path in store.cache.rglob("*") if path.is_file()] == []


def test_an_unwritable_store_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(LlamakeError, match="cannot write to the cache"):
        Store(tmp_path / "file/cache").check_writable()


def test_a_shared_cache_stays_shared_under_a_private_umask(store):
    store.cache.mkdir()
    store.cache.chmod(0o2775)
    before = os.umask(0o077)
    try:
        store.save(KEY, {"a": b"content"})
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in store.cache.rglob("*")} == {0o775, 0o664}


def test_gc_by_size_keeps_what_was_used_last_and_what_it_shares(store):
    shared, own = os.urandom(50_000), os.urandom(50_000)
    store.save(KEY, {"a": shared})
    store.save(OTHER, {"a": shared, "b": own})
    for age, key in ((200, KEY), (100, OTHER)):
        os.utime(store.path("entries", key), (time.time() - age,) * 2)
    store.load(KEY)
    assert cli.main(["cache", "gc", "--size", "60k", "--cache", str(store.cache)]) == 0
    assert store.entry(OTHER) is None
    assert not store.path("objects", files.digest(own)).exists()
    assert store.load(KEY)[0] == shared


def test_gc_by_age(store):
    store.save(KEY, {"a": b"old"})
    store.save(OTHER, {"a": b"new"})
    os.utime(store.path("entries", KEY), (time.time() - 3 * 86400,) * 2)
    assert cli.main(["cache", "gc", "--age", "2d", "--cache", str(store.cache)]) == 0
    assert upkeep.entry_keys(store) == [OTHER]


def test_gc_beside_writers_and_readers_never_gives_wrong_bytes(store):
    def work(number):
        key, content = files.digest(bytes([number % 7])), bytes([number % 7]) * 5000
        store.save(key, {"a": content})
        if number % 3 == 0:
            upkeep.collect(store.cache, 0, None)
        hit = store.load(key)
        assert hit is None or hit[0] == content
        return hit is not None

    with ThreadPoolExecutor(4) as pool:
        assert any(list(pool.map(work, range(200))))


def test_verify_fails_once_and_stats_counts(store, capsys):
    store.save(KEY, {"a": b"one"})
    store.save(OTHER, {"a": b"two"})
    damage(store.path("objects", files.digest(b"two")), "cut")
    place = ["--cache", str(store.cache)]
    assert [cli.main(["cache", action, *place]) for action in ("verify", "verify", "stats")] == [1, 0, 0]
    said = capsys.readouterr()
    assert "1 of 2 entries were damaged" in said.err
    assert ": 1 entries" in said.out


def test_only_the_variables_let_through_enter_a_key(monkeypatch):
    plain = keys.key({"a": 1})
    monkeypatch.setenv("CFLAGS", "-O0")
    monkeypatch.setenv("HOSTNAME", "elsewhere")
    assert keys.key({"a": 1}) == plain
    monkeypatch.setenv("SDKROOT", "another")
    assert keys.key({"a": 1}) != plain


def test_a_key_covers_the_code_that_a_step_imports_and_no_other(tmp_path, monkeypatch):
    package = shutil.copytree(
        layout.PACKAGE, tmp_path / "llamake", ignore=shutil.ignore_patterns("__pycache__")
    )
    here = keys.code("llamake.steps.pack")
    monkeypatch.setattr(layout, "PACKAGE", package)

    def after_editing(name):
        (package / name).write_text((package / name).read_text() + "\nEDITED = True\n")
        return keys.code.__wrapped__("llamake.steps.pack")

    assert after_editing("listings.py") == here
    assert after_editing("shaders/spirv.py") != here


def test_a_backends_own_code_enters_the_keys_of_its_presets_alone(tmp_path, monkeypatch):
    backends = Catalog.load().backends
    before = {name: backend.code for name, backend in backends.items()}
    package = shutil.copytree(layout.PACKAGE, tmp_path / "llamake")
    (package / "backends/cuda.py").write_text((package / "backends/cuda.py").read_text() + "EDITED = True\n")
    monkeypatch.setattr(layout, "PACKAGE", package)
    monkeypatch.setattr(keys, "code", keys.code.__wrapped__)
    assert [name for name, backend in backends.items() if backend.code != before[name]] == ["cuda"]
