# The make targets of .ci/run, side by side. A test keeps the two lists the same.
name: ci

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  make:
    name: ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, e2e]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The upgrade tests take the released commit out of the history.
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      # hack/tools.sh fetches the pinned programs with it.
      - uses: mamba-org/setup-micromamba@v2
      - if: matrix.target != 'e2e'
        run: make ${{ matrix.target }}
      # The cluster needs root for its network namespaces and its kubelet.
      - if: matrix.target == 'e2e'
        run: sudo env "PATH=$PATH" CI=true make e2e

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          provider: hetzner
          paths: examples/services/proxy-protocol.yaml
