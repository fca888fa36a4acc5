name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian 12 has the versions of PoCL, Oclgrind and the C headers that the tests know.
    container: rust:1.95-bookworm
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup component add clippy rustfmt rust-src
      - run: cargo xtask fetch
      - run: .ci/run
      - name: Long forms
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: |
          cargo xtask test --drivers all --full
          cargo xtask asan
          cargo xtask targets
          cargo xtask msrv

  build:
    strategy:
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --locked -p cl --all-features --examples
