name: Bundles

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest image, since a bundle needs at least the C library that it was built on.
          - { os: ubuntu-22.04, name: ghostfill-linux-x86_64, device: cpu }
          - { os: ubuntu-22.04-arm, name: ghostfill-linux-arm64, device: cpu }
          - { os: macos-15, name: ghostfill-macos-arm64, device: metal }
          - { os: windows-2022, name: ghostfill-windows-x86_64, device: cpu }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      DEVICE: ${{ matrix.device }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: ilammy/msvc-dev-cmd@v1
        if: runner.os == 'Windows'
      - name: Build
        run: PYTHON=python scripts/release
      - name: Complete a request with the unpacked bundle
        run: python -m scripts.bundle.check --device "$DEVICE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist/
