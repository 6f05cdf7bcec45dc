# Checks GitHub Actions workflows, in the tests.
conda: [actionlint=1.7.12]
tools:
  actionlint: {path: bin/actionlint, version: 1.7.12}
