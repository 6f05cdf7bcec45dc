# What comes from outside. These run on the submitting machine, so compute nodes need no network.


rule source:
    """Fetch, verify and patch llama.cpp into build/source."""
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
    output:
        layout.tools_stamp("{env}"),
    log:
        "logs/tools/{env}.log",
    wildcard_constraints:
        env="|".join(re.escape(env.name) for env in envs.environments()),
    localrule: True
    resources:
        mem_mb=500,
    shell:
        "llamake step tools {wildcards.env:q} --log {log:q}"


rule tls:
    """Fetch and verify BoringSSL."""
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
    threads: min(2, pipeline.cores)
    resources:
        mem_mb=3000,
    shell:
        "llamake step ui --threads {threads} --log {log:q}"


rule options:
    """Warn of variables in cmake_args that nothing reads, before any long build."""
    input:
        pipeline.options_inputs(),
    output:
        layout.OPTIONS,
    log:
        "logs/options.log",
    localrule: True
    shell:
        "llamake step options --log {log:q}"


rule fetch:
    """Download all that the config needs, for a machine without a network."""
    input:
        pipeline.fetch_inputs(),
    output:
        layout.FETCHED,
    log:
        "logs/fetch.log",
    localrule: True
    shell:
        "llamake step fetch --log {log:q}"
