# The official postgres image with snowflake_id: docker build --build-arg PG=18 .
ARG PG=18

FROM rust:1.95-bookworm AS rust

FROM postgres:${PG}-bookworm AS build
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
RUN apt-get update && apt-get install -y --no-install-recommends \
    build-essential ca-certificates libclang-dev "postgresql-server-dev-$PG_MAJOR"
WORKDIR /source
COPY . .
RUN scripts/stage "/usr/lib/postgresql/$PG_MAJOR/bin/pg_config" "/staged/usr/lib/postgresql/$PG_MAJOR/lib" \
    "/staged/usr/share/postgresql/$PG_MAJOR/extension" /staged/usr/share/doc/snowflake_id

FROM postgres:${PG}-bookworm
COPY --from=build /staged/ /
