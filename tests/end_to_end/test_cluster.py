"""The Slurm profile: what it plans, and runs on the real Slurm that scripts/local_slurm.sh starts."""

import os
import re
import subprocess
import time
from collections import namedtuple

import pytest

from llamake.base import files, layout
from workspace import AVX2, BASELINE, VULKAN, Workspace

PROFILE = ("--workflow-profile", str(layout.WORKFLOW / "config/profiles/slurm"))


def test_the_matrix_plans_fewer_slurm_jobs_than_it_has_presets(work):
    presets = ["*-cpu-*", "*-vulkan-*"]
    plan = work.run("all", "-n", *PROFILE, presets=presets, gpu_partition="cards", cores=16, plain=True)
    groups = plan.count("Group job")
    rules = "".join(path.read_text() for path in (layout.WORKFLOW / "rules").glob("*.smk"))
    local = {"all", *re.findall(r"^rule (\w+):\n(?:    .*\n)*    localrule: True", rules, re.MULTILINE)}
    submitted = [rule for rule in re.findall(r"^rule (\w+):", plan, re.MULTILINE) if rule not in local]
    print(f"{groups} group jobs and {len(submitted)} single ones")
    assert groups
    assert groups + len(submitted) < 220
    assert plan.count("slurm_partition=cards") == plan.count("gpu=1") == 96 + 1


def test_a_run_resumes_where_one_preset_of_a_group_is_packed(work):
    work.run(BASELINE)
    words = ["smoke", "-n", *PROFILE, "--default-resources", "slurm_partition=batch"]
    plan = work.run(*words, presets=[BASELINE, AVX2], plain=True)
    assert plan.count("rule smoke_cpu_binary:") == 2 and "slurm_partition=batch" in plan


def test_a_compute_node_gives_a_job_its_threads_and_needs_only_the_declared_variables(work):
    core = "build/components/core-x86_64-linux-musl.tar"
    # An executor hands these variables of the submitting machine on to each job.
    showing = "onsuccess:\n    shell('env | grep ^LLAMAKE_REQUEST > variables')\n"
    files.write(work.folder / "Snakefile", f"include: {str(layout.SNAKEFILE)!r}\n{showing}")
    withheld = "-DLLAMA_BUILD_COMMIT=a-secret"
    work.run(core, "--snakefile", "Snakefile", cores=1, cmake_args=withheld)
    handed_on = dict(line.split("=", 1) for line in (work.folder / "variables").read_text().splitlines())
    # As Slurm's job does, on a node of 64 cores.
    words = [core, "--force", "--no-hooks", "--mode", "remote", "--allowed-rules", "component", "-p"]
    said = work.run(*words, cores=64, plain=True, env=handed_on, cmake_args=withheld)
    assert re.search(r" step component/core-x86_64-linux-musl .* --threads 1 ", said)


needs_slurm = pytest.mark.skipif(
    not os.environ.get("LLAMAKE_TEST_SLURM"),
    reason="set LLAMAKE_TEST_SLURM after scripts/local_slurm.sh start",
)
# The test cluster keeps no accounts, so job states come from the queue.
ON_THE_TEST_CLUSTER = (
    *(*PROFILE, "--slurm-status-command", "squeue", "--retries", "0"),
    *("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"),
)
SlurmJob = namedtuple("SlurmJob", "number node partition gpus comment folder")


def own_jobs(folder, state):
    """The jobs in this state that were submitted from this folder. Others may use this Slurm too."""
    fields = "JobID:|,NodeList:|,Partition:|,tres-per-job:|,Comment:|,WorkDir:"
    listed = subprocess.check_output(["squeue", "--noheader", "-t", state, "--Format", fields], text=True)
    jobs = (SlurmJob(*line.split("|")) for line in listed.splitlines())
    return [job for job in jobs if job.folder == str(folder)]


@needs_slurm
def test_gpu_smoke_jobs_get_one_gpu_in_their_partition_and_other_jobs_run_on_the_other_node(vulkan_work):
    work = vulkan_work
    work.run("smoke", *ON_THE_TEST_CLUSTER, presets=[BASELINE, VULKAN], gpu_partition="gpu")
    jobs = own_jobs(work.folder, "completed")
    with_gpu = [job for job in jobs if job.gpus != "N/A"]
    # Snakemake names a job's rule and wildcards in its comment.
    assert sorted(job.comment for job in with_gpu) == [
        f"rule_smoke_binary_wildcards_{VULKAN}",
        "rule_smoke_device",
    ]
    for job in with_gpu:
        assert (job.node, job.partition) == ("gpu1", "gpu")
        assert re.fullmatch("gres[:/]gpu[:=]1", job.gpus)
    assert {(job.node, job.partition) for job in jobs if job not in with_gpu} == {("cpu1", "main")}


@needs_slurm
def test_a_job_that_fits_no_node_is_refused_before_any_is_submitted(work):
    most = int(subprocess.check_output(["sinfo", "--noheader", "--partition=main", "--format=%c"]))
    threads = ("--set-threads", f"component={most + 1}")
    for partition, place in (((), "this cluster"), (("--default-resources", "slurm_partition=main"), "main")):
        said = work.fail("build", *ON_THE_TEST_CLUSTER, *threads, *partition, cores=most + 1)
        assert f"asks for {most + 1} CPUs" in said and f"{place} has {most}" in said
        assert f"add `--cores {most}`" in said and not own_jobs(work.folder, "all")


@needs_slurm
def test_slurm_gives_the_local_bytes_and_survives_scancel_and_a_killed_submitter(work, tmp_path):
    words = ["build", *ON_THE_TEST_CLUSTER]

    def start():
        submitter = subprocess.Popen(work.command(*words, presets=[BASELINE, AVX2]), cwd=work.folder)
        while not (running := own_jobs(work.folder, "running")):
            assert submitter.poll() is None
            time.sleep(0.2)
        return submitter, running[0].number

    first, job = start()
    subprocess.run(["scancel", job], check=True)
    assert first.wait() != 0
    second, job = start()
    # So that it is still there when the next run starts.
    subprocess.run(["scancel", "--full", "--signal=STOP", job], check=True)
    second.kill()
    second.wait()
    said = work.run(*words, presets=[BASELINE, AVX2], plain=True)
    assert said.index("cancelling the Slurm jobs") < said.index("has been submitted with SLURM")
    assert job not in [each.number for each in own_jobs(work.folder, "running")]
    local = Workspace.under(tmp_path / "local")
    local.run("build", presets=[BASELINE, AVX2])
    assert all(work.packed(name).read_bytes() == local.packed(name).read_bytes() for name in (BASELINE, AVX2))
