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
        pg: [15, 16, 17, 18, 19]
        runner: [ubuntu-latest, ubuntu-24.04-arm]
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/tools
        with:
          pg: ${{ matrix.pg }}
      - name: Check that the tag is the version
        run: grep -Fx "default_version = '${GITHUB_REF_NAME#v}'" snowflake_id.control
      - run: make test-sql package PG=${{ matrix.pg }} BUILD_PROFILE=release
      - if: matrix.pg >= 18
        run: make image PG=${{ matrix.pg }}
      - uses: actions/upload-artifact@v7
        with:
          name: pg${{ matrix.pg }}-${{ matrix.runner }}
          # An RPM from here would need Debian's C library.
          path: |
            target/dist/*
            !target/dist/*.rpm

  rpm:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    container: almalinux:9
    strategy:
      matrix:
        pg: [15, 16, 17, 18, 19]
        runner: [ubuntu-latest, ubuntu-24.04-arm]
    env:
      PG: ${{ matrix.pg }}
    steps:
      - name: Install the compilers and PostgreSQL
        run: |
          dnf install -y dnf-plugins-core epel-release
          dnf config-manager --set-enabled crb
          dnf install -y "${REPOSITORIES:?set the variable PGDG_RPM_REPOSITORIES}/EL-9-$(uname -m)/pgdg-redhat-repo-latest.noarch.rpm"
          dnf module disable -y postgresql
          dnf install -y clang-devel diffutils findutils gcc git make rpm-build tar "postgresql$PG-devel"
        env:
          # The address of the folder "reporpms" in the PostgreSQL project's yum repository.
          REPOSITORIES: ${{ vars.PGDG_RPM_REPOSITORIES }}
      - uses: actions/checkout@v6
      - uses: dtolnay/rust-toolchain@1.95
        with:
          components: rustfmt
      - run: make rpm PG= PG_CONFIG="/usr/pgsql-$PG/bin/pg_config"
      - name: Install it, and issue an ID
        run: |
          dnf install -y target/dist/*.rpm util-linux
          cd /tmp
          as_postgres() { runuser -u postgres -- "/usr/pgsql-$PG/bin/$1" "${@:2}"; }
          as_postgres initdb data
          as_postgres pg_ctl -D data -l data/log.txt -o "-h '' -k /tmp" start
          as_postgres psql -h /tmp -v ON_ERROR_STOP=1 -c 'CREATE EXTENSION snowflake_id' \
            -c 'SELECT snowflake_set_shard(37)' -c 'SELECT snowflake_decode(snowflake_nextval())'
        shell: bash
      - uses: actions/upload-artifact@v7
        with:
          name: rpm${{ matrix.pg }}-${{ matrix.runner }}
          path: target/dist/*.rpm

  draft:
    needs: [package, rpm]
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
      - name: Publish each extension image, under one tag for both architectures
        run: |
          buildah login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$TOKEN"
          for pg in 18 19; do
            buildah manifest create "extension$pg"
            for archive in dist/*-pg"$pg"-*.oci.tar; do buildah manifest add "extension$pg" "oci-archive:$archive"; done
            buildah manifest push --all "extension$pg" "docker://$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$pg"
          done
        env:
          # The repository variable IMAGE_REGISTRY names GitHub's own, or another that takes this token.
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          TOKEN: ${{ github.token }}
        if: vars.IMAGE_REGISTRY != ''
