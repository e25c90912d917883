name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # .ci/run installs Debian's packages with sudo, and conda-forge's with this.
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
