"""The protections that a program which faces a network must have."""

import pytest
from pydantic import ValidationError

from audit.workshop import failure, passes

LINUX, WINDOWS = "x86_64-linux-cpu-kkkkk", "x86_64-windows-cpu-kkkkk"


@pytest.mark.parametrize(
    ("protection", "how"),
    [
        ("aslr", {"link": ["--no-pie"]}),
        ("dep", {"link": ["-z", "execstack"]}),
        ("relro", {"link": ["-z", "lazy"]}),
        ("relro", {"link": ["-z", "norelro"]}),
        ("stack_size", {"link": ["-z", "stack-size=131072"]}),
        ("build_id", {"link": ["--build-id=none"]}),
        ("stack_protector", {"protector": False}),
    ],
)
def test_an_elf_file_that_lacks_one_fails_unless_it_is_waived(shop, protection, how):
    binary = shop.elf(**how)
    assert f"({protection})" in failure(binary, LINUX)
    passes(binary, LINUX, waive=[protection, "relro"] if protection == "aslr" else protection.upper())


@pytest.mark.parametrize(
    ("protection", "option"),
    [
        ("aslr", "-dynamicbase:no"),
        ("aslr", "-highentropyva:no"),
        ("dep", "-nxcompat:no"),
        ("stack_size", "-stack:4096"),
    ],
)
def test_so_does_a_windows_program(shop, protection, option):
    binary = shop.pe(link=[option])
    assert f"({protection})" in failure(binary, WINDOWS)
    passes(binary, WINDOWS, waive=protection)


def test_an_unknown_protection_gets_the_list(shop):
    with pytest.raises(ValidationError, match="there are aslr, dep"):
        passes(shop.elf(), LINUX, waive="pie")
