"""A run speaks of its steps in plain words."""

from llamake.progress import step_titles
from llamake.scheduling.step_settings import STEPS


def test_each_step_has_a_title_that_is_no_identifier():
    assert step_titles.TITLES.keys() == STEPS.keys()
    assert not [title for title in step_titles.TITLES.values() if "_" in title.noun]


def test_steps_are_named_and_counted():
    names = ["audit_binary/x86_64-linux-cpu-any", "component/core", "component/ggml-cpu", "source"]
    assert list(map(step_titles.of_step, names)) == [
        "audit of x86_64-linux-cpu-any",
        "component core",
        "component ggml-cpu",
        "source",
    ]
    assert step_titles.counted(names) == "1 audit, 2 components, 1 source"
    assert step_titles.counted(["listing"] * 3) == "3 lists of presets"
    assert step_titles.counted([]) == "nothing"
