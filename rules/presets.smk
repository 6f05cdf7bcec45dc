# The files that are generated from the lattice.


rule listing:
    """Write CMakePresets.json, PRESETS.md or artefacts.json."""
    output:
        "{listing}",
    log:
        "logs/presets/{listing}.log",
    wildcard_constraints:
        listing="|".join(map(re.escape, listings.WRITERS)),
    localrule: True
    shell:
        "llamake step listing {output:q} --log {log:q}"


rule project:
    """Make the working directory a CMake project, for `cmake --workflow --preset`."""
    input:
        pipeline.project_inputs(),
    output:
        layout.PROJECT,
    log:
        "logs/presets/project.log",
    localrule: True
    shell:
        "llamake step project --log {log:q}"


rule presets:
    """Write PRESETS.md, CMakePresets.json and artefacts.json."""
    input:
        list(listings.WRITERS),
        layout.PROJECT,
