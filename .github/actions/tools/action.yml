name: Tools
description: What the make targets need besides Rust, in Rust's Debian image.

inputs:
  cache:
    description: A name under which to keep cargo's downloads and builds. Releases give none, and build afresh.
    default: ""
  pg:
    description: The major version of PostgreSQL. From 19 on it comes from the PostgreSQL project's packages.
    default: "15"

runs:
  using: composite
  steps:
    - if: inputs.cache != ''
      uses: actions/cache@v5
      with:
        path: |
          /usr/local/cargo/registry
          target/debug
          target/quick
          target/loom
          target/release
        key: cargo-${{ runner.arch }}-${{ inputs.cache }}-${{ hashFiles('Cargo.lock') }}
        restore-keys: cargo-${{ runner.arch }}-${{ inputs.cache }}-
    - uses: mamba-org/setup-micromamba@v3
      with:
        init-shell: none
    - shell: bash
      run: |
        rustup component add rustfmt clippy
        scripts/setup build
    - if: inputs.pg >= 19
      shell: bash
      run: |
        apt-get update
        apt-get install -y --no-install-recommends postgresql-common
        sh /usr/share/postgresql-common/pgdg/apt.*.sh -y
