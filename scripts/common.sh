# shellcheck shell=bash
# Shared by the other scripts. Messages go to stderr, as some scripts print a result.

set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Each earlier release, with its commit.
# shellcheck disable=SC2034
declare -A releases=([0.1.0]=4425188 [0.2.0]=960dc1c [0.3.0]=ab241b2)
profile=${BUILD_PROFILE:-release}

say() { printf '==> %s\n' "$*" >&2; }

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        fail "there is no sudo; as root, run: $*"
    fi
}

# Installs the Debian packages that are missing. It upgrades none by choice, as that restarts servers.
need_packages() {
    local missing=() package
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    command -v apt-get >/dev/null || fail "install the equivalent of these Debian packages: ${missing[*]}"
    say "installing missing packages: ${missing[*]}"
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Programs from conda-forge go here, outside any home, because servers run as another user under root.
private_dir() {
    local dir="/var/tmp/snowflake_id-$UID"
    [ -e "$dir" ] || mkdir -m 755 "$dir"
    if [ -L "$dir" ] || [ ! -O "$dir" ]; then
        fail "$dir belongs to someone else"
    fi
    echo "$dir"
}

# need_conda NAME SPEC PROGRAM prints the prefix that holds PROGRAM.
need_conda() {
    local prefix
    prefix=$(private_dir)/$1
    if [ ! -x "$prefix/bin/$3" ]; then
        say "installing $2 from conda-forge into $prefix"
        (umask 022 && micromamba create -q -y -p "$prefix" -c conda-forge "$2" >&2)
    fi
    echo "$prefix"
}

extension_version() { sed -n "s/^default_version = '\(.*\)'/\1/p" snowflake_id.control; }

major_of() { "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

# Prints the cargo features that LEASES asks for, besides PostgreSQL's version.
chosen_features() {
    case ${LEASES:-yes} in
    yes) echo leases ;;
    no) ;;
    *) fail "LEASES is '$LEASES'; say yes or no" ;;
    esac
}

# compile_library PG_CONFIG SOURCE_DIR OUT_DIR [FEATURES] leaves snowflake_id.so in OUT_DIR.
#
# All versions share one target folder, so that the other crates compile once. There cargo keeps a
# single library, and would link it anew for each version in turn; a digest of the inputs spares that.
compile_library() {
    local digest stamp=$3.digest
    digest=$(
        {
            "$1" --version --includedir-server
            rustc --version
            echo "$profile ${4:-}"
            printenv | grep -E '^(RUSTFLAGS|CARGO_PROFILE_|CARGO_BUILD_RUSTFLAGS)' | sort || true
            cat .cargo/config.toml
            cd "$2"
            find . -path ./target -prune -o -path ./src/core/tests -prune -o \
                \( -name '*.rs' -o -name 'Cargo.*' \) -print0 | sort -z | xargs -0 sha256sum
        } | sha256sum
    )
    [ -e "$3/snowflake_id.so" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$digest" ] && return
    # Or cargo would take another source tree's library for this one's.
    rm -f "target/$profile/deps/libsnowflake_id.so"
    # pgrx asks for Rust 1.96, but uses nothing that 1.95 lacks.
    scripts/with-postgres "$1" cargo build --locked --ignore-rust-version --profile "$profile" \
        --manifest-path "$2/Cargo.toml" --target-dir target --no-default-features --features "pg$(major_of "$1") ${4:-}" >&2
    install -D -m 755 "target/$profile/libsnowflake_id.so" "$3/snowflake_id.so"
    echo "$digest" >"$stamp"
}
