name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  tests:
    name: ${{ matrix.os }}, Python ${{ matrix.python }} ${{ matrix.variant }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-latest, windows-latest]
        python: ["3.11", "3.12", "3.13"]
        variant: [pinned]
        include:
          - {os: ubuntu-24.04, python: "3.12", variant: oldest}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - name: Set up both sandboxes
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / true  # fail here, since the tests would only skip
          echo "LINGTEST_TEST_DOCKER=1" >>"$GITHUB_ENV"
      - if: matrix.variant != 'oldest'
        run: python -m pip install -c .ci/constraints.txt -e ".[dev]"
      - if: matrix.variant == 'oldest'
        run: |
          python -m pip install uv
          uv pip install --system --resolution lowest-direct -e ".[dev]"
      - run: pytest -n auto
        env:
          PYTHONUTF8: "1"  # the package names its encodings, but not every test does

  style:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: python -m pip install -c .ci/constraints.txt -e ".[dev]"
      - run: ruff check . && ruff format --check . && mypy && lint-imports

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0  # pip clones the checkout
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: The tag and the version agree
        if: github.ref_type == 'tag'
        run: |
          version=$(python -c 'import tomllib; print(tomllib.load(open("pyproject.toml", "rb"))["project"]["version"])')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and pyproject.toml says $version."
            exit 1
          fi
      - run: .ci/package
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist/
