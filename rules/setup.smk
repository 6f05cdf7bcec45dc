# Checks the config before any job starts, and frames the run.

import atexit
import re

from llamake.base import layout
from llamake.presets import listings
from llamake.graph import runs, scheduling, sizing
from llamake.compiling import zig
from llamake.graph.pipeline import Pipeline
from llamake.shaders import embedding

pipeline = Pipeline(config, submitting=workflow.is_main_process)
this_run = runs.Run(pipeline)

# Rules call the llamake that parsed them, whatever the PATH holds.
shell.prefix(runs.shell_prefix())

atexit.register(
    lambda: this_run.note_idle(
        nothing_to_do=bool(workflow.executor_plugin and not workflow.dryrun and workflow.scheduler)
    )
)


onstart:
    scheduling.drop_default_rate_limit(workflow.scheduler)
    this_run.start()


onsuccess:
    this_run.finish(succeeded=True)


onerror:
    this_run.finish(succeeded=False)


wildcard_constraints:
    arch=r"[^/]+",
    os=r"[^/]+",
    backend=r"[^/]+",
    config=r"[^/]+",
    preset=r"[^/]+-[^/]+",
