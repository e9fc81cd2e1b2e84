name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  tests:
    name: Checks and tests, with Debian's LLVM
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    steps:
      - name: Install git, without which the checkout is no repository
        run: |
          apt-get update -q
          apt-get install -qy --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/tilewright-tidy
          key: tests-${{ github.sha }}
          restore-keys: tests-
      - run: .ci/run

  wheels:
    name: Wheels, with conda-forge's LLVM
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - name: Use the runner's conda
        run: echo "CONDA_EXE=$CONDA/bin/conda" >>"$GITHUB_ENV"
      - run: utils/wheel 3.10 3.11 3.12 3.13 3.14
      - run: utils/test-oldest
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl
          if-no-files-found: error

  site:
    name: The manual's site
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - run: utils/site
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: build/site
          if-no-files-found: error
