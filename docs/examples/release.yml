# Builds a release with llamake for each tag, on several runners, and serves it from GitHub Pages.
# Copy it to .github/workflows/.
#
# The repository needs:
#   llamake.yaml           your config: `source`, `presets` and so on. For Metal, `tools` as in docs/limits.md
#   llamake.lock           if a first run wrote one, so that later runs are held to it
#   the variable LLAMAKE   where pip finds llamake: git+ADDRESS@COMMIT, or the path of a wheel
#   the variable CACHE     the address of the remote cache, with its login in the secret CACHE_TOKEN
#   the secret SIGNING_KEY an OpenSSH private key
#   a self-hosted Linux runner with a GPU
#   Pages                  with GitHub Actions as its source, and tags allowed in the github-pages environment
#
# Each deployment replaces the whole site, so Pages holds the latest version alone, and at most 1 GB.
# To keep earlier versions, or the whole matrix, copy site/ to a host of your own, and `latest` last.
name: release

on:
  push:
    tags: ["*"]

permissions:
  contents: read

concurrency: release

env:
  LLAMAKE: ${{ vars.LLAMAKE }}

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      matrix: ${{ steps.split.outputs.matrix }}
    steps:
      - uses: actions/checkout@v5
      - run: pipx install "$LLAMAKE"
      - id: split
        run: |
          matrix=$(llamake split 8 --configfile llamake.yaml)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  # One job is the Mac's, if the config selects a Metal preset.
  build:
    needs: plan
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.machine == 'aarch64-macos' && 'macos-15' || 'ubuntu-24.04' }}
    steps:
      - uses: actions/checkout@v5
      - run: pipx install "$LLAMAKE"
      # A job that runs out of time goes on from the remote cache when it is run again.
      - env:
          PRESETS: ${{ matrix.presets }}
          CACHE: ${{ vars.CACHE }}
          LLAMAKE_CACHE_TOKEN: ${{ secrets.CACHE_TOKEN }}
        run: llamake run release --configfile llamake.yaml --config presets="$PRESETS" remote_cache="$CACHE" version="$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v6
        with:
          name: part-${{ matrix.job }}
          path: output
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: reports-${{ matrix.job }}-${{ github.run_attempt }}
          path: |
            reports
            logs

  gpu:
    needs: build
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v5
      - run: pipx install --force "$LLAMAKE"
      - uses: actions/download-artifact@v6
        with:
          pattern: part-*
          path: parts
      - run: llamake merge parts/* --into release --configfile llamake.yaml
      - run: llamake smoke release --record
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: release

  publish:
    needs: gpu
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - run: pipx install "$LLAMAKE"
      - uses: actions/download-artifact@v6
        with:
          name: release
          path: release
      - env:
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
        run: |
          (umask 077 && printf '%s\n' "$SIGNING_KEY" > "$RUNNER_TEMP/key")
          llamake publish release site --sign "$RUNNER_TEMP/key" --require 'x86_64-linux-cpu-*' --on-hardware
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - id: pages
        uses: actions/deploy-pages@v4
