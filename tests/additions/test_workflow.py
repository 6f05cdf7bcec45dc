from workspace import BASELINE


def test_a_binary_holds_both_and_no_path_of_theirs(workspace, boringssl):
    workspace.run(BASELINE, tls=boringssl, ui=True)
    said = workspace.says()
    assert said["page"] == (workspace.folder / "build/ui/dist/index.html").read_text()
    assert said["ssl"] == "ssl.c"

    output = workspace.fail(BASELINE, tls=boringssl, ui=True, cmake_args="-DFORGET_PAGE=ON")
    assert "did not embed the chat page" in output
