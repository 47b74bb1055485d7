name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    container: rust:1.95-bookworm
    strategy:
      matrix:
        pg: [15, 16, 17, 18]
        runner: [ubuntu-latest, ubuntu-24.04-arm]
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/tools
      - name: Check that the tag is the version
        run: grep -Fx "default_version = '${GITHUB_REF_NAME#v}'" snowflake_id.control
      - run: make test-sql package PG=${{ matrix.pg }} BUILD_PROFILE=release
      - if: matrix.pg >= 18
        run: make image PG=${{ matrix.pg }}
      - uses: actions/upload-artifact@v7
        with:
          name: pg${{ matrix.pg }}-${{ matrix.runner }}
          path: target/dist/*

  draft:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: make sql-edition && cp target/sql-edition/*.sql dist
      - name: Make the source archive for PGXN
        run: |
          name=snowflake_id-${GITHUB_REF_NAME#v}
          git archive --prefix "$name/" --output "dist/$name.zip" HEAD
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Publish the extension image, under one tag for both architectures
        run: |
          buildah manifest create extension
          for archive in dist/*-pg18-*.oci.tar; do buildah manifest add extension "oci-archive:$archive"; done
          buildah login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$TOKEN"
          buildah manifest push --all extension "docker://$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-18"
        env:
          # The repository variable IMAGE_REGISTRY names GitHub's own, or another that takes this token.
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          TOKEN: ${{ github.token }}
        if: vars.IMAGE_REGISTRY != ''
