"""Older trees and forks. Each test gives the stand-in one of their habits."""

import json
import re
import subprocess

import pytest

from llamake.audit import rules
from llamake.base import files, layout, process, trees
from llamake.base.errors import LlamakeError
from llamake.compile import reads
from llamake.llama_cpp import chat_page
from llamake.tools.toolbox import Tools
from workspace import AVX2, BASELINE, CPU, SHADERS, VULKAN, small_any

ONE_GGML = """
add_library(ggml src/base.c src/ggml-cpu/dot.c src/registry.c)
if(GGML_VULKAN)
    find_package(Vulkan COMPONENTS glslc REQUIRED)
    add_executable(vulkan-shaders-gen src/vulkan-shaders/generator.c)
    target_sources(ggml PRIVATE src/ggml-vulkan/backend.cpp)
    target_compile_definitions(ggml PUBLIC GGML_USE_VULKAN)
    target_link_libraries(ggml PRIVATE Vulkan::Vulkan)
endif()
"""
# It compiles every shader in one run, through a shell and without quotes, and puts their sizes in the header.
GENERATOR_OF_ALL = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **words;

static const char *option(const char *name) {
    for (char **word = words; *word; word++)
        if (!strcmp(*word, name)) return word[1];
    exit(1);
}

int main(int argc, char **argv) {
    const char *variants[][3] = {{"fill", "fill", "1"}, {"scale_2", "scale", "2"}, {"scale_3", "scale", "3"}};
    words = argv;
    FILE *header = fopen(option("--target-hpp"), "w"), *code = fopen(option("--target-cpp"), "w");
    fputs("#include <cstdint>\nextern const void *every_module[];\n", header);
    fputs("#include \"ggml-vulkan-shaders.hpp\"\n", code);
    for (int i = 0; i < 3; i++) {
        const char *name = variants[i][0];
        char command[8192];
        sprintf(command, "%s -fshader-stage=compute %s/%s.comp -o %s/%s.spv -DFACTOR=%s", option("--glslc"),
                option("--input-dir"), variants[i][1], option("--output-dir"), name, variants[i][2]);
        if (system(command)) return 1;
        fprintf(header, "extern unsigned char %s_data[1];\nconst uint64_t %s_len = 1;\n", name, name);
        fprintf(code, "unsigned char %s_data[1] = {\n0x00,\n};\n", name);
    }
    fputs("const void *every_module[] = {scale_2_data};\n", code);
    return fclose(header) || fclose(code);
}
"""
SHOWS = 'int shown_{0} = printf("{0}=%s\\n", {1});\n'


def append(work, text, name="CMakeLists.txt"):
    with (work.source / name).open("a") as file:
        file.write(text)


def show(work, name, expression, before=""):
    """Have the program print a text."""
    files.write(
        work.source / f"app/{name}.cpp", f"#include <cstdio>\n{before}\n{SHOWS.format(name, expression)}"
    )
    append(work, f"target_sources(llama-app PRIVATE app/{name}.cpp)\n")


def test_a_source_with_one_ggml_has_it_compiled_for_each_preset(vulkan_work):
    work = vulkan_work
    files.write(work.source / "ggml/CMakeLists.txt", ONE_GGML)
    (work.source / SHADERS).rename(work.source / "ggml/src/vulkan-shaders")
    files.write(work.source / "ggml/src/vulkan-shaders/generator.c", GENERATOR_OF_ALL)
    said = work.run("build", presets=[BASELINE, AVX2, VULKAN])
    assert "all of ggml is compiled for each preset" in said
    assert [work.says(name)["cpu"] for name in (BASELINE, AVX2)] == ["baseline", "avx2"]
    loader = {"LD_LIBRARY_PATH": str(Tools.default().path("vulkan_loader").parent)}
    assert work.says(VULKAN, env=loader)["backend"] == "vulkan"
    assert work.steps[f"link/{VULKAN}"]["threads"] == 2 and work.steps[f"link/{AVX2}"]["threads"] == 1
    assert work.steps[CPU]["threads"] == 2
    # The survey is up to date, and so a dry run knows.
    said = work.fail("build", "-n", presets="x86_64-linux-cpu-any")
    assert "x86_64-linux-cpu-any cannot be made of this source" in said and "presets=host" in said


def test_what_cannot_be_made_is_refused_before_any_compile(work, tmp_path):
    said = work.fail("build", products="llama-ap")
    assert 'no program llama-ap\n  did you mean "llama-app"?' in said
    files.write(work.source / "ggml/CMakeLists.txt", ONE_GGML)
    said = work.fail("build", presets="x86_64-linux-cpu-any", **small_any(tmp_path))
    assert "no separate ggml-cpu" in said and not any(name.startswith("component") for name in work.steps)


def test_check_says_what_is_shared_whole_and_missing(work):
    def check(*words):
        command = [*process.LLAMAKE, "check", *work.command(*words, version="v2")[len(process.LLAMAKE) + 1 :]]
        return subprocess.run(command, cwd=work.folder, capture_output=True, text=True)

    assert check("--help").stdout.startswith("usage: llamake check ")
    said = check().stderr
    assert "shared    1 core, 1 CPU variant" in said and "missing   llamake's change `version`" in said
    assert not (work.folder / layout.RUNTIMES).exists()
    files.write(work.source / "ggml/CMakeLists.txt", ONE_GGML)
    assert re.search("^whole .*: 1 build$", check().stderr, re.MULTILINE)
    append(work, 'message(FATAL_ERROR "out of cheese")\n')
    result = check()
    assert result.returncode == 1 and "out of cheese" in result.stderr


def test_a_dry_run_on_a_warm_cache_does_not_estimate_a_whole_build(work):
    def estimate(space):
        return re.search(r"estimate  \d+ (\w+)", space.run("build", "-n"))[1]

    assert estimate(work) == "min" and "if little differs" not in work.run("build", "-n")
    work.run("build")
    assert estimate(work.beside("other")) == "s"
    assert "if little differs" in work.run("build", "-n", "--config", "version=2")
    # The cost of an edit in place is known, so no lower one is offered.
    work.edit("include/llama.h", "model_name(void);", "model_name(void);\nvoid unused(void);")
    assert estimate(work) == "min" and "if little differs" not in work.run("build", "-n")


@pytest.mark.parametrize(
    "writing",
    [
        'file(WRITE "${CMAKE_SOURCE_DIR}/app/made.h" "#define MADE \\"here\\"")',
        'add_custom_command(OUTPUT "${CMAKE_SOURCE_DIR}/app/made.h"'
        ' WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}/app"'
        ' COMMAND cp made.txt made.h)\ntarget_sources(llama-app PRIVATE "${CMAKE_SOURCE_DIR}/app/made.h")',
    ],
    ids=["while it is configured", "while it is built"],
)
def test_a_source_may_write_into_its_own_folder(work, writing):
    files.write(work.source / "app/made.txt", '#define MADE "here"')
    append(work, f"{writing}\n")
    show(work, "made", "MADE", '#include "made.h"')
    says = work.build_in_process(surveyed=True)
    assert (says["made"], says["file"]) == ("here", "src/vocab.c")
    assert trees.index(work.folder / layout.SOURCE) == trees.index(work.source)


def test_a_source_finds_its_own_headers_through_cmake_source_dir(work):
    files.write(work.source / "extra/own.h", '#define OWN "found"')
    append(
        work,
        'target_include_directories(ggml-base PUBLIC "${CMAKE_SOURCE_DIR}/extra")\n',
        "ggml/CMakeLists.txt",
    )
    show(work, "own", "OWN", '#include "own.h"')
    assert work.build_in_process()["own"] == "found"


def test_a_source_that_takes_its_commit_from_git_during_the_build_prints_the_version(work):
    template = 'int LLAMA_BUILD_NUMBER = @BUILD_NUMBER@;\nchar const *LLAMA_COMMIT = "@BUILD_COMMIT@";\n'
    files.write(work.source / "build-info.cpp.in", template)
    append(work, 'add_custom_command(OUTPUT "${CMAKE_SOURCE_DIR}/build-info.cpp" COMMAND false)\n')
    append(work, "add_library(build_info OBJECT build-info.cpp)\n")
    append(work, "target_link_libraries(llama-app PRIVATE build_info)\n")
    show(work, "version", "LLAMA_COMMIT", "extern char const *LLAMA_COMMIT;")
    assert work.build_in_process(version="v2")["version"] == "unknown+v2"
    assert json.loads((work.folder / layout.changes(BASELINE)).read_text())["version"] == "applied"


def test_a_version_on_the_command_line_is_named_and_so_is_the_servers_build_info(work):
    template = '#include <string>\nchar const *LLAMA_COMMIT = "abc";\nconst char *info() {\n'
    template += (
        '    static std::string s = std::string("b1") + "-" + LLAMA_COMMIT;\n    return s.c_str();\n}\n'
    )
    files.write(work.source / "build-info.cpp.in", template)
    append(work, "configure_file(build-info.cpp.in build-info.cpp)\n")
    append(work, 'target_sources(llama-app PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/build-info.cpp")\n')
    append(work, 'target_compile_definitions(llama PRIVATE LLAMA_VERSION="1.0")\n')
    work.edit("src/vocab.c", "__FILE__", "LLAMA_VERSION")
    show(work, "info", "info()", "const char *info();")
    says = work.build_in_process(version="v2")
    assert (says["file"], says["info"]) == ("1.0+v2", "b1-abc+v2")


def test_a_program_for_the_build_machine_is_compiled_by_a_pinned_compiler_and_libcurl_is_off(work):
    files.write(
        work.source / "tool.cpp",
        '#include <cstdio>\nint main() { printf("#define BY \\"%s\\"\\n", __VERSION__); }\n',
    )
    append(
        work,
        'option(LLAMA_CURL "" ON)\nif(LLAMA_CURL)\nfind_package(CURL REQUIRED)\nendif()\n'
        "find_program(ITS_OWN_NAME g++ NO_CMAKE_FIND_ROOT_PATH)\n"
        'add_custom_command(OUTPUT by.h COMMAND "${ITS_OWN_NAME}" "${CMAKE_SOURCE_DIR}/tool.cpp" -o tool'
        " COMMAND ./tool > by.h)\ntarget_sources(llama-app PRIVATE by.h)\n"
        'target_include_directories(llama-app PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")\n',
    )
    show(work, "by", "BY", '#include "by.h"')
    show(work, "own", "__VERSION__")
    says = work.build_in_process()
    assert says["by"] == says["own"]


def test_a_programs_generated_header_does_not_make_its_job_compile_the_libraries(work):
    files.write(work.source / "page.txt", '#define PAGE "a page"\n')
    files.write(
        work.source / "server.c",
        '#include <stdio.h>\n#include "llama.h"\n#include "page.h"\n'
        'int main(void) { float v[8] = {0}; printf("%s %s %g", PAGE, model_name(), dot(v, v)); }\n',
    )
    append(
        work,
        'add_custom_command(OUTPUT page.h COMMAND cp "${CMAKE_SOURCE_DIR}/page.txt" page.h)\n'
        "add_executable(server server.c page.h)\ntarget_link_libraries(server PRIVATE llama)\n"
        'target_include_directories(server PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")\n',
    )
    work.run("build/components/server+cpu-x86_64-linux-musl.tar", products="server")
    log = (work.folder / "logs/component/server+cpu-x86_64-linux-musl.log").read_text()
    assert "server.c.o" in log and "model.c.o" not in log


@pytest.mark.quick
@pytest.mark.parametrize(
    ("names", "folder"),
    [
        (["scripts/ui-assets.cmake", "tools/ui/package.json"], "tools/ui"),
        (["scripts/ui-assets.cmake", "ui/apps/chat/package.json"], "ui/apps/chat"),
        (["tools/server/webui/package.json", "tools/server/public/index.html.gz"], None),
        (["examples/server/public/index.html"], None),
    ],
)
def test_the_chat_page_is_built_where_the_source_has_it_unless_it_is_ready_made(names, folder):
    app = chat_page.app_to_build(dict.fromkeys(names, ""))
    assert (app and app.folder) == folder
    with pytest.raises(LlamakeError, match="has no chat page"):
        chat_page.app_to_build(dict.fromkeys(names[:-1], ""))


@pytest.mark.quick
def test_the_audit_asks_for_no_fast_path_that_the_source_has_no_code_for(catalog, tmp_path):
    preset = catalog["x86_64-linux-cpu-any"]
    target = catalog.backend(preset).target(preset)
    promise = rules.promise(preset, catalog.lattices["x86_64"], rules.AuditSettings(), target)

    def asked_for(macros):
        best = promise.for_source_that_mentions(macros).variants[0]
        return {name for name, feature in best.features.items() if feature.fast_path and not feature.minor}

    assert asked_for({"__AMX_INT8__"}) - asked_for(set()) == {"amx-tile", "amx-int8"}
    assert {"avx2", "avx512f"} <= asked_for(set())

    def macros_of(text):
        files.write(tmp_path / "cpu.c", text)
        (directives := reads.Directives()).add_from([tmp_path / "cpu.c"])
        return directives.feature_macros

    reporting = "int has_vbmi(void) {\r\n#if defined(__AVX512VBMI__)\r\n    return 1;\r\n#endif\r\n}\r\n"
    kernel = "#if defined(__AVX512VBMI__) && defined(__AVX512VL__)\nvoid kernel(void);\n#endif\n"
    assert macros_of(reporting) == set()
    assert asked_for(macros_of(reporting + kernel)) - asked_for(set()) == {"avx512vbmi"}
