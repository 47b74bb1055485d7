name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.run }} (PostgreSQL ${{ matrix.pg }}, ${{ matrix.runner || 'amd64' }})
    runs-on: ${{ matrix.runner || 'ubuntu-latest' }}
    timeout-minutes: 90
    container:
      # Debian 12, which has PostgreSQL 15; 16 to 18 come from conda-forge, but for 19's job.
      image: rust:1.95-bookworm
      # The package test hides the checkout in a mount namespace.
      options: --privileged --init
    strategy:
      fail-fast: false
      matrix:
        include:
          - { pg: 15, run: make lint && scripts/lint-workflows }
          - { pg: 15, run: make test-core test-server test-upgrade test-without-leases }
          - { pg: 15, run: make test-clients test-package }
          - { pg: 15, run: make test-core test-server, runner: ubuntu-24.04-arm }
          - { pg: 16, run: make test-server test-upgrade }
          - { pg: 17, run: make test-server test-upgrade }
          - { pg: 18, run: make test-server test-upgrade }
          # No earlier release builds for 19.
          - { pg: 19, run: make test-server test-19 }
    env:
      PG: ${{ matrix.pg }}
      BUILD_PROFILE: release
    steps:
      - uses: actions/checkout@v6
        with:
          # The upgrade test builds the releases from history.
          fetch-depth: 0
      - uses: ./.github/actions/tools
        with:
          cache: pg${{ matrix.pg }}-${{ strategy.job-index }}
          pg: ${{ matrix.pg }}
      - name: Allow the user namespace of the package test, which Ubuntu denies to nobody
        if: contains(matrix.run, 'test-package')
        run: |
          setting=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
          [ ! -e $setting ] || echo 0 >$setting
      - run: git config --global --add safe.directory "$PWD"
      - run: ${{ matrix.run }}

  cargo-pgrx:
    name: cargo-pgrx gives the same SQL
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # cargo-pgrx cannot be told to ignore the version of Rust that pgrx asks for.
    container: rust:1.96-bookworm
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/tools
        with:
          cache: cargo-pgrx
      - run: cargo install cargo-pgrx --version 0.19.4 --locked --debug
      - run: scripts/check-pgrx "$(scripts/find-postgres 15)"
