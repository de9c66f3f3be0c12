name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.13" }
          - { os: windows-latest, python: "3.11" }
          - { os: macos-latest, python: "3.11" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python run.py test

  bundle:
    strategy:
      fail-fast: false
      matrix:
        # A Linux bundle needs the glibc that it was built on, so an old one reaches more systems.
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os != 'Windows'
        run: python run.py bundle
      - if: runner.os == 'Windows'
        run: choco install nsis --no-progress
      - if: runner.os == 'Windows'
        run: python run.py installer
      - if: runner.os == 'Windows'
        name: Install, run the self-test and uninstall
        run: |
          $folder = "$env:LOCALAPPDATA\Programs\BSS GUI"
          Start-Process (Resolve-Path dist\*-setup.exe) /S -Wait
          & "$folder\bss-gui.exe" --self-test | Out-Host
          if ($LASTEXITCODE) { throw "The self-test failed." }
          Start-Process "$folder\uninstall-bss-gui.exe" /S -Wait
          if (Test-Path $folder) { throw "Uninstalling left files behind." }
      - run: python run.py wheelhouse
      - uses: actions/upload-artifact@v4
        with:
          name: bundle-${{ runner.os }}
          path: |
            dist/*.tar.gz
            dist/*.zip
            dist/*-setup.exe
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: wheelhouse-${{ runner.os }}
          path: dist/wheelhouse
          if-no-files-found: error
