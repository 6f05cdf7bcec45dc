# The whole release: snakemake --cores 64 all --configfile config/release.yaml
presets: "*"
helpers: fetch
tls: true
ui: true
