import functools
import shutil
import subprocess

import pytest

from helpers import mirror, native


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with mirror.running() as running:
        yield running


@pytest.fixture
def pauses(monkeypatch):
    """The waits between attempts, which are noted and not waited."""
    noted = []
    monkeypatch.setattr("llamake.download.time.sleep", noted.append)
    return noted


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The path of a helper, by its name. Each is built once."""
    folder = tmp_path_factory.mktemp("helpers")
    return functools.cache(lambda name: native.build(folder, name)[0])


@pytest.fixture(scope="session")
def command(built, tmp_path_factory):
    """The command that runs a helper of some platform on this machine."""
    prefix = tmp_path_factory.mktemp("wine")
    wine = ["env", f"WINEPREFIX={prefix}", "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml="]

    def of(platform, program):
        words = [*native.launcher(platform), built(f"{platform}-{program}")]
        if not platform.endswith("windows"):
            return words
        if not any(prefix.iterdir()):
            # Wine's own processes would otherwise start with each test, and hold its pipes open.
            for start in (["wineserver", "--persistent=60"], ["wine", "wineboot"]):
                subprocess.run(
                    [*wine, *start], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
                )
        return wine + words

    yield of
    if any(prefix.iterdir()):
        subprocess.run([*wine, "wineserver", "--kill"], check=False)
        shutil.rmtree(prefix, ignore_errors=True)
