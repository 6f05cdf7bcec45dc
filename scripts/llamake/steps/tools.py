"""Install one pinned environment, or check the installed one."""

from llamake.base import files, layout
from llamake.graph.job import Job
from llamake.tooling import envs


def run(job: Job, name: str) -> None:
    env = next(env for env in envs.environments() if env.name == name)
    was_there = job.tools.provision(env)
    identities = {tool: job.tools.identity(tool) for tool in env.tools}
    files.write_json(layout.tools_stamp(name), identities)
    job.report(identities, cached=was_there)
