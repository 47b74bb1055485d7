# PG_CONFIG=/path/to/pg_config, or PG=15..19, chooses the PostgreSQL. CONTRIBUTING.md lists the targets.
# LEASES=no builds without the clients of etcd and ZooKeeper.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.NOTPARALLEL:
.PHONY: all install uninstall package rpm image sql-edition demo psql lint clean
.PHONY: test test-all test-core test-server test-sql test-upgrade test-without-leases test-clients test-package
.PHONY: soak bench bench-index bench-online test-19 test-tle test-citus soak-citus bench-citus

# What is shipped or measured is optimized. BUILD_PROFILE=release tests such a build.
quick = demo psql lint test test-server test-sql test-upgrade test-without-leases test-clients test-19 test-tle test-citus
$(quick): export BUILD_PROFILE ?= quick

# Installing goes by the pg_config on the PATH; the throwaway servers by one that is found or installed.
chosen = $(or $(PG_CONFIG),$(if $(PG),$$(scripts/find-postgres $(PG))),pg_config)
found = $(or $(PG_CONFIG),$$(scripts/find-postgres $(PG)))
prepared = PG_CONFIG="$(found)"; export PG_CONFIG PYTHONPATH=pg_test; scripts/build "$$PG_CONFIG" >/dev/null;
# $(call others,MAJORS[,build]) installs other versions, and builds for them, outside of any test's time limit.
# Without one its tests fail by themselves, and the rest still run.
others = for major in $(1); do config=$$(scripts/find-postgres $$major) $(if $(2),&& scripts/build "$$config" >/dev/null) || true; done
# $(call has,EXTENSION) fails unless the PostgreSQL has it.
has = [ -e "$$("$(found)" --sharedir)/extension/$(1).control" ] \
	|| { echo "error: this PostgreSQL has no $(1); pass the PG_CONFIG of one that has" >&2; exit 1; };
# Tests that replace the extension's files take turns where servers share them.
alone_on_conda = $$([[ $$PG_CONFIG == /usr/* ]] || echo --numprocesses=0)
python = target/venv/bin/python
pytest = $(python) -m pytest $(PYTEST_ARGS)

all:
	@scripts/build "$(chosen)"

install:
	scripts/install "$(chosen)" "$(DESTDIR)"

uninstall:
	config="$(chosen)"; lib=$$("$$config" --pkglibdir); share=$$("$$config" --sharedir); \
	rm -f "$(DESTDIR)$$lib/snowflake_id.so" "$(DESTDIR)$$share"/extension/snowflake_id{.control,--*}

package:
	@scripts/setup build
	@scripts/package "$(found)"
	@scripts/package-rpm "$(found)"

# For a system without apt, which must have the compilers already.
rpm:
	@scripts/package-rpm "$(chosen)"

image: PG ?= 18
image:
	@scripts/setup build
	@scripts/image "$(found)"

sql-edition:
	@scripts/build-sql-edition

demo psql:
	@scripts/setup build
	@$(prepared) $(python) -m harness.demo $@

test: test-core
	@scripts/setup build clock
	@$(prepared) $(pytest) -m "not full" pg_test/faults pg_test/sql_tests pg_test/sql_edition

test-all: test-core test-server test-upgrade test-without-leases test-clients test-package

test-server:
	@scripts/setup build test
	@$(call others,15 18,build)
	@$(prepared) $(pytest) pg_test/faults pg_test/leases pg_test/sql_tests pg_test/sql_edition

test-core:
	@scripts/setup build
	cargo test --locked -p snowflake_id_core
	RUSTFLAGS="--cfg loom" cargo test --locked -p snowflake_id_core --test loom --profile quick --target-dir target/loom

test-sql:
	@scripts/setup build clock
	@$(call others,15 18)
	@$(prepared) $(pytest) pg_test/sql_tests pg_test/sql_edition

test-upgrade:
	@scripts/setup build test
	@$(prepared) scripts/build-released "$$PG_CONFIG" >/dev/null; $(pytest) $(alone_on_conda) pg_test/upgrade

test-without-leases:
	@scripts/setup build
	@PG_CONFIG="$(found)"; export PG_CONFIG PYTHONPATH=pg_test; \
	LEASES=no scripts/build "$$PG_CONFIG" target/without-leases >/dev/null; $(pytest) $(alone_on_conda) pg_test/without_leases

test-clients:
	@scripts/setup build clients
	@$(prepared) $(pytest) pg_test/clients

test-package:
	@scripts/setup build packages
	@$(call others,18,build)
	@$(prepared) $(pytest) -n 0 pg_test/packaging

# This needs a PG_CONFIG whose PostgreSQL has pg_tle 1.4 or later.
test-tle:
	@scripts/setup build
	@$(call has,pg_tle) $(prepared) scripts/build-released "$$PG_CONFIG" >/dev/null; $(pytest) pg_test/tle

# This needs PostgreSQL 19: the PostgreSQL project's apt repository, or a PG_CONFIG.
test-19: PG ?= 19
test-19:
	@scripts/setup build clock
	@$(call others,18,build)
	@$(prepared) $(pytest) pg_test/postgres19

# These three need a PG_CONFIG whose PostgreSQL has Citus.
test-citus:
	@scripts/setup build clock
	@$(call has,citus) $(prepared) $(pytest) pg_test/citus

soak-citus:
	@scripts/setup build clock tools
	@$(call has,citus) $(prepared) $(python) -m citus_soak $(ARGS)

bench-citus:
	@scripts/setup build
	@$(call has,citus) $(prepared) $(python) -m bench.citus $(ARGS)

soak:
	@scripts/setup build test tools
	@$(prepared) $(python) -m soak $(ARGS)

bench bench-index bench-online: PG ?= 18
bench:
	@scripts/setup build test tools
	@$(prepared) $(python) -m bench.speed $(ARGS)

bench-index:
	@scripts/setup build tools
	@$(prepared) $(python) -m bench.index $(ARGS)

bench-online:
	@scripts/setup build tools
	@$(prepared) $(python) -m bench.online $(ARGS)

# In the build's profile, clippy shares its bindings, macros and C code.
lint:
	@scripts/setup build tools
	cargo fmt --all --check
	config="$(found)"; major=$$(source scripts/common.sh; major_of "$$config"); \
	for leases in leases ""; do \
		scripts/with-postgres "$$config" cargo clippy --locked --ignore-rust-version --profile "$$BUILD_PROFILE" --workspace --all-targets \
			--no-default-features --features "pg$$major $$leases" -- -D warnings; \
	done
	RUSTFLAGS="--cfg loom" cargo clippy --locked --profile quick -p snowflake_id_core --test loom --target-dir target/loom -- -D warnings
	shellcheck -x --source-path=SCRIPTDIR scripts/* .ci/run
	target/venv/bin/ruff check pg_test
	target/venv/bin/ruff format --check pg_test
	target/venv/bin/mypy --config-file pg_test/pyproject.toml

clean:
	rm -rf target
