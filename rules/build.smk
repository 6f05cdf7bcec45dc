# Components, and each preset as a link of them.

PACKED = "output/{arch}/{os}/{backend}/{config}/{file}"


rule runtime:
    """Build zig's C or C++ runtime for one triple."""
    input:
        lambda wildcards: pipeline.runtime_inputs(wildcards.triple, wildcards.language),
    output:
        layout.runtime_stamp("{triple}", "{language}"),
    log:
        "logs/runtime/{triple}-{language}.log",
    wildcard_constraints:
        language="c|cxx",
    priority: lambda wildcards: 5 + pipeline.head_start(wildcards.triple)
    threads: lambda wildcards: pipeline.fitting(8, sizing.RUNTIME)
    resources:
        mem_mb=lambda wildcards, threads, attempt: sizing.RUNTIME.mb(threads, attempt),
        runtime=20,
    shell:
        "llamake step runtime {wildcards.triple:q} {wildcards.language} --threads {threads} --log {log:q}"


rule component:
    """Compile a core, a ggml-cpu, a GPU backend, its overlay, a probe, or what a product adds."""
    input:
        lambda wildcards: pipeline.component_inputs(wildcards.name),
    output:
        "build/components/{name}.tar",
    log:
        "logs/component/{name}.log",
    priority: lambda wildcards: pipeline.priority(wildcards.name)
    group:
        lambda wildcards: sizing.group(pipeline.components[wildcards.name])
    threads: lambda wildcards: pipeline.threads(wildcards.name)
    resources:
        mem_mb=lambda wildcards, threads, attempt: sizing.mem_mb(
            pipeline.components[wildcards.name], threads, attempt
        ),
        runtime=lambda wildcards, threads, attempt: sizing.minutes(
            pipeline.components[wildcards.name], threads, attempt
        ),
    shell:
        "llamake step component {wildcards.name:q} --threads {threads} --log {log:q}"


rule link:
    """Link and strip one preset."""
    input:
        lambda wildcards: pipeline.link_inputs(wildcards.preset),
    output:
        layout.linked("{preset}"),
        layout.symbols("{preset}"),
        layout.changes("{preset}"),
    log:
        "logs/link/{preset}.log",
    priority: lambda wildcards: pipeline.head_start(wildcards.preset)
    group:
        sizing.GROUP
    resources:
        mem_mb=lambda wildcards, attempt: 2000 * attempt,
        runtime=lambda wildcards, attempt: sizing.link_minutes(attempt),
    shell:
        "llamake step link {wildcards.preset:q} --log {log:q}"


rule audit_binary:
    """Audit one binary against what its preset promises."""
    input:
        layout.linked("{preset}"),
        layout.symbols("{preset}"),
        lambda wildcards: pipeline.with_library(wildcards.preset),
    output:
        layout.audit_verdict("{preset}"),
    log:
        "logs/audit/{preset}.log",
    priority: lambda wildcards: pipeline.head_start(wildcards.preset)
    group:
        sizing.GROUP
    resources:
        mem_mb=lambda wildcards, attempt: 1000 * attempt,
        runtime=2,
    shell:
        "llamake step audit_binary {wildcards.preset:q} --log {log:q}"


rule pack:
    """Compress one audited binary into the release tree."""
    input:
        lambda wildcards: pipeline.pack_inputs(PACKED.format_map(wildcards)),
    output:
        PACKED,
    log:
        "logs/pack/{arch}-{os}-{backend}-{config}-{file}.log",
    wildcard_constraints:
        file=r"[^/]+\.(zst|zip)",
    priority: lambda wildcards: pipeline.head_start(pipeline.packed_preset(PACKED.format_map(wildcards)))
    group:
        sizing.GROUP
    threads: lambda wildcards: pipeline.pack_threads(wildcards.backend, wildcards.config)
    resources:
        mem_mb=lambda wildcards, threads, attempt: sizing.PACK.mb(threads, attempt),
        runtime=lambda wildcards, threads: 5 * threads,
    params:
        preset=lambda wildcards, output: pipeline.packed_preset(output[0]),
    shell:
        "llamake step pack {params.preset:q} --threads {threads} --log {log:q}"


rule audit:
    """Build and audit the selected presets."""
    input:
        pipeline.each(layout.audit_verdict),


rule build:
    """Build, audit and pack the selected presets."""
    input:
        pipeline.packed(),
        pipeline.kept_symbols(),


for preset in pipeline.catalog.presets.values():

    rule:
        name:
            preset.name
        input:
            pipeline.outputs(preset),


engine.forget_rules(pipeline.catalog.presets)


rule reproduce:
    """Build the selected presets again, elsewhere and from an empty store, and compare the bytes."""
    input:
        pipeline.packed(),
    output:
        layout.REPRODUCE_REPORT,
    log:
        "logs/reproduce.log",
    localrule: True
    threads: pipeline.cores
    shell:
        "llamake step reproduce --threads {threads} --log {log:q}"
