-- The one list of the install script's files, in order. scripts/join-sql reads it.

\ir preamble.sql

-- Declarations of what the library provides.
\ir native/library_check.sql
\ir native/layout.sql
\ir native/issuing.sql
\ir native/decoding.sql
\ir native/uuid.sql
\ir native/ulid.sql
\ir native/ulid_operators.sql
\ir native/shard_operators.sql
\ir native/operating.sql
\ir native/column_type.sql
\ir native/defaults.sql
\ir native/stored_keys.sql
\ir native/backfill.sql

-- What is written in SQL alone. These files can run again, which is how an upgrade brings them up to date.
\ir common/helpers.sql
\ir common/health.sql
\ir common/partitions/create.sql
\ir common/migration/scope.sql
\ir common/migration/rebuild.sql
\ir common/migration/warnings.sql
\ir common/migration/adopt.sql
\ir common/settings.sql
