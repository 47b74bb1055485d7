name: Tools
description: What the make targets need besides Rust, in Rust's Debian image.

inputs:
  cache:
    description: A name under which to keep cargo's downloads and builds. Releases give none, and build afresh.
    default: ""

runs:
  using: composite
  steps:
    - if: inputs.cache != ''
      uses: actions/cache@v5
      with:
        path: |
          /usr/local/cargo/registry
          target/debug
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
