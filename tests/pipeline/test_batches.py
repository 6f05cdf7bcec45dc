"""C++ files that are compiled as one mean what they mean apart."""

import subprocess

import pytest

from llamake.base import files, layout
from llamake.compiling import batches
from llamake.tooling.tools import Tools
from workspace import BASELINE

PLAIN = "#include <vector>\nint first() { return 1; }\n"


def grouped(folder, *texts):
    paths = [folder / f"{index}.cpp" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    return [[int(source.path.stem) for source in batch] for batch in batches.group(paths)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("static int twice(long x) { return x; }", "int b() { return twice(1); }"),
        ("namespace {\n  std::map<int, int> twice(long x) { }\n}", "int b() { return twice(1); }"),
        ("template <class T = int>\nT twice(T x) { }", "int b() { return twice(1); }"),
        ("static int count = 1;", "static int count = 2;"),
        ("struct state { int a; };", "struct state : base { };"),
        ("using namespace std;", PLAIN),
        ("using std::abs;", PLAIN),
        ("static bool operator==(A a, A b) { }", PLAIN),
        ('#define STB_IMAGE_IMPLEMENTATION\n#include "stb_image.h"', PLAIN),
        ('\ufeff#define NDEBUG\r\n#include "assert.h"\r\n', PLAIN),
        ("#pragma pack(1)", PLAIN),
        ("#ifdef INTERNAL_H\n#error private\n#endif", PLAIN),
        ("#if A\nint a() {\n#else\nint a(int) {\n#endif\n}", PLAIN),
    ],
)
def test_files_that_could_change_each_other_stay_apart(tmp_path, one, other):
    assert grouped(tmp_path, one, other) == grouped(tmp_path, other, one) == []


def test_others_share_a_batch_of_bounded_size(tmp_path):
    texts = [
        'static int own() { return 1\'000; } // first\nconst char *text = "first {";',
        "bool A::operator==(A b) { static int own2; }\nint A::size() const { return first(); }",
        '#define NOMINMAX\n#include "windows.h"\n#define LOCAL 1\n#pragma warning(disable: 4244)',
    ]
    assert grouped(tmp_path, *texts, PLAIN) == [[0, 1, 2, 3]]
    assert list(map(len, grouped(tmp_path, *[PLAIN] * 14))) == [batches.MAX_FILES, 2]
    assert grouped(tmp_path, PLAIN + " " * batches.MAX_BYTES, PLAIN) == []


def test_a_source_builds_whether_or_not_its_batch_compiles(work):
    part = '#include <cstdio>\n#include "{0}.h"\n#ifndef SEEN\n#define SEEN "{0}"\n#endif\n'
    part += 'int shown_{0} = printf("{0}=%s %s\\n", SEEN, __FILE__);\n'
    for name in "ab":
        files.write(work.source / f"app/{name}.cpp", part.format(name))
        files.write(work.source / f"app/{name}.h", "")
    with (work.source / "CMakeLists.txt").open("a") as file:
        file.write("target_sources(llama-app PRIVATE app/a.cpp app/b.cpp)\n")
    expected, log = (
        {"a": "a app/a.cpp", "b": "b app/b.cpp"},
        work.folder / "logs/component/core-x86_64-linux-musl.log",
    )

    work.run(BASELINE, "presets")
    assert expected.items() <= work.says().items()
    assert "0.batch.cpp" in log.read_text() and "compiled apart" not in log.read_text()

    # No file's own text shows this clash.
    for name in "ab":
        files.write(work.source / f"app/{name}.h", "struct clash {};\n")
    work.run(BASELINE)
    assert expected.items() <= work.says().items() and "compiled apart" in log.read_text()
    command = [Tools.default().path("cmake"), "--workflow", "--preset", BASELINE]
    subprocess.run(command, cwd=work.folder, check=True, capture_output=True)
    own = work.folder / "build" / BASELINE / "bin/llama"
    assert own.read_bytes() == (work.folder / layout.linked(BASELINE)).read_bytes()

    files.write(work.source / "app/b.h", "struct clash { wrong };\n")
    assert "b.h:1" in work.fail(BASELINE)
