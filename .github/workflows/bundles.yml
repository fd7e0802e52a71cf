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
          - { os: macos-14, name: ghostfill-macos-arm64, device: metal }
          - { os: windows-2022, name: ghostfill-windows-x86_64, device: cpu }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      NAME: ${{ matrix.name }}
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
      - name: Complete a line with the unpacked bundle
        run: |
          tar -xzf "dist/$NAME.tar.gz"
          program="$NAME/bin/ghostfill"
          "$program" models pull granite-4.0-350m
          "$program" doctor --model granite-4.0-350m | tee doctor.txt
          grep "on $DEVICE is sound" doctor.txt
          printf 'def mean(values):\n    return sum()\n' > mean.py
          "$program" complete --model granite-4.0-350m mean.py:2:16 | grep values
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist/
