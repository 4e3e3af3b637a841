name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # .ci/run installs Chromium and SLURM with apt, and Ubuntu has Chromium only as a snap.
    container:
      image: python:3.11-bookworm
      # The SLURM test makes namespaces and mounts /proc in them.
      options: --privileged --init --shm-size 2g
    steps:
      - uses: actions/checkout@v5
      - name: Let git read a checkout that belongs to the runner's user
        run: git config --system --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          generate-run-shell: false
      - run: .ci/run
