name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container: rust:1.95-bookworm
    strategy:
      matrix:
        pg: [15, 16, 17, 18]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/tools
      - name: Check that the tag is the version
        run: grep -Fx "default_version = '${GITHUB_REF_NAME#v}'" snowflake_id.control
      - run: make test-sql package PG=${{ matrix.pg }}
      - uses: actions/upload-artifact@v4
        with:
          name: pg${{ matrix.pg }}
          path: target/dist/*

  draft:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Make the source archive for PGXN
        run: |
          name=snowflake_id-${GITHUB_REF_NAME#v}
          git archive --prefix "$name/" --output "dist/$name.zip" HEAD
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
