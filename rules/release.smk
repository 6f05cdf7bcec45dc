# The rest of the release tree.


rule helper:
    """Build or fetch featcode or unzstd for one platform."""
    input:
        lambda wildcards: pipeline.helper_inputs(f"output/{wildcards.arch}/{wildcards.os}/{wildcards.file}"),
    output:
        "output/{arch}/{os}/{file}",
    log:
        "logs/helper/{arch}-{os}-{file}.log",
    wildcard_constraints:
        file=r"(featcode|unzstd)(\.exe)?",
    localrule: True
    resources:
        mem_mb=500,
    params:
        name=lambda wildcards, output: pipeline.helper(output[0]).name,
    shell:
        "llamake step helper {params.name:q} --log {log:q}"


rule artefacts:
    """Put the helpers of the selected platforms into the release tree."""
    input:
        pipeline.selected_helpers(),


rule symbols:
    """Keep the function names of the shipped files, for a debugger."""
    input:
        pipeline.symbols_inputs(),
    output:
        layout.SYMBOLS_INDEX,
    log:
        "logs/symbols.log",
    localrule: True
    shell:
        "llamake step symbols --log {log:q}"


rule release:
    """Build and test the selected presets; add the installer, the licences and the manifest."""
    input:
        pipeline.release_inputs(),
    output:
        "output/install.sh",
        "output/install.ps1",
        "output/install.txt",
        "output/trial.gguf.zst",
        "output/sbom.cdx.json",
        "output/licenses/README.txt",
        "output/SHA256SUMS",
        report("output/manifest.json", category="Release"),
    log:
        "logs/release.log",
    localrule: True
    shell:
        "llamake step release --log {log:q}"
