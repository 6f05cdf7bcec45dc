# Builds a release with llamake for each tag, and serves it from GitHub Pages. Copy it to .github/workflows/.
#
# The repository needs:
#   llamake.yaml           your config: `source`, `presets` and so on
#   llamake.lock           if a first run wrote one, so that later runs are held to it
#   the variable LLAMAKE   where pip finds llamake: git+ADDRESS@COMMIT, or the path of a wheel
#   Pages                  with GitHub Actions as its source, and tags allowed in the github-pages environment
#
# Each deployment replaces the whole site, so Pages holds the latest version alone, and at most 1 GB.
# To keep earlier versions, or the whole matrix, copy site/ to a host of your own, and `latest` last.
name: release

on:
  push:
    # A tag's run can read the default branch's caches, but not another tag's. So main is built too.
    branches: [main]
    tags: ["*"]

permissions:
  contents: read

concurrency: release-${{ github.ref_type }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install llamake
        env:
          LLAMAKE: ${{ vars.LLAMAKE }}
        run: python -m pip install "$LLAMAKE"

      - name: Restore the store
        uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/store
          key: llamake-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: llamake-${{ runner.arch }}-

      # It stops before the job's limit, so that the store is saved and a rerun goes on from there.
      - name: Build, audit and smoke-test
        timeout-minutes: 330
        run: llamake run --cores "$(nproc)" all --configfile llamake.yaml --config cache="$RUNNER_TEMP/store"

      # A repository's caches share 10 GB.
      - name: Trim the store
        if: ${{ !cancelled() }}
        run: llamake cache gc --cache "$RUNNER_TEMP/store" --size 6G

      - name: Save the store
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/store
          key: llamake-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the reports and logs
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: reports-${{ github.run_attempt }}
          path: |
            reports
            logs

      - name: Make the site
        if: github.ref_type == 'tag'
        run: llamake publish output site --version "$GITHUB_REF_NAME"

      - if: github.ref_type == 'tag'
        uses: actions/upload-pages-artifact@v4
        with:
          path: site

  deploy:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
