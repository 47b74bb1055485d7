name: Tools
description: What the make targets need besides Rust, in Rust's Debian image.

runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - shell: bash
      run: |
        rustup component add rustfmt clippy
        scripts/setup build
