# What comes from outside. These run on the submitting machine, so compute nodes need no network.


rule request:
    """Hold the hash of one kind of outside input, so that content and not time decides what reruns."""
    input:
        layout.WORKFLOW / "Snakefile",
    output:
        layout.REQUEST / "{section}",
    log:
        "logs/request/{section}.log",
    localrule: True
    params:
        digest=lambda wildcards: pipeline.run["request"][wildcards.section],
    shell:
        "echo {params.digest} | tee {log:q} > {output:q}"


rule source:
    """Fetch, verify and patch llama.cpp into build/source."""
    input:
        layout.REQUEST / "source",
    output:
        layout.SOURCE_INDEX,
    log:
        "logs/source.log",
    localrule: True
    resources:
        mem_mb=300,
    shell:
        "llamake step source --log {log:q}"


rule tools:
    """Install one pinned environment in the cache, or check the one that is there."""
    input:
        layout.REQUEST / "build",
    output:
        layout.tools_stamp("{env}"),
    log:
        "logs/tools/{env}.log",
    localrule: True
    resources:
        mem_mb=500,
    shell:
        "llamake step tools {wildcards.env:q} --log {log:q}"


rule tls:
    """Fetch and verify BoringSSL."""
    input:
        layout.REQUEST / "tls",
    output:
        layout.addition_index("tls"),
    log:
        "logs/tls.log",
    localrule: True
    resources:
        mem_mb=300,
    shell:
        "llamake step tls --log {log:q}"


rule ui:
    """Build the chat page, once for all presets."""
    input:
        layout.SOURCE_INDEX,
        lambda wildcards: pipeline.tools("node", "cmake"),
    output:
        layout.addition_index("ui"),
    log:
        "logs/ui.log",
    localrule: True
    threads: 2
    resources:
        mem_mb=3000,
    shell:
        "llamake step ui --threads {threads} --log {log:q}"
