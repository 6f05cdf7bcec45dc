# Level 1 tests the device without llama.cpp; level 2 tests each packed binary.


rule smoke_device:
    """Run our own kernels on the GPU, or on lavapipe."""
    input:
        pipeline.kernels,
        pipeline.device_tools(),
    output:
        layout.DEVICE_VERDICT,
    log:
        "logs/smoke/device.log",
    threads: min(2, pipeline.cores)
    resources:
        slurm_partition=lambda wildcards: pipeline.gpu_partition() or engine.default_partition(),
        gpu=lambda wildcards: pipeline.gpus(),
        mem_mb=lambda wildcards, attempt: 2500 * attempt,
        runtime=15,
    shell:
        "llamake step smoke_device --threads {threads} --log {log:q}"


rule smoke_binary:
    """Run a quantised model on one packed binary, and check its logits."""
    input:
        lambda wildcards: pipeline.smoke_inputs(wildcards.preset),
    output:
        layout.smoke_verdict("{preset}"),
    log:
        "logs/smoke/{preset}.log",
    priority: lambda wildcards: pipeline.head_start(wildcards.preset)
    group:
        lambda wildcards: pipeline.smoke_group(wildcards.preset)
    threads: lambda wildcards: pipeline.smoke_threads(wildcards.preset)
    resources:
        slurm_partition=lambda wildcards: pipeline.gpu_partition(wildcards.preset)
        or engine.default_partition(),
        gpu=lambda wildcards: pipeline.gpus(wildcards.preset),
        mem_mb=lambda wildcards, attempt: 1500 * attempt,
        runtime=15,
    shell:
        "llamake step smoke_binary {wildcards.preset:q} --threads {threads} --log {log:q}"


rule smoke:
    """Smoke-test the selected presets, and say what ran where."""
    input:
        pipeline.smoke_verdicts(),
    output:
        report(layout.SMOKE_REPORT, category="Tests"),
    log:
        "logs/smoke.log",
    localrule: True
    shell:
        "llamake step smoke --log {log:q}"
