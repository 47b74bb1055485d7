-- The one list of the install script's files, in order. scripts/join-sql reads it.

\ir preamble.sql

-- Declarations of what the library provides.
\ir native/library_check.sql
\ir native/layout.sql
\ir native/issuing.sql
\ir native/gen_snowflake.sql
\ir native/decoding.sql
\ir native/uuid.sql
\ir native/uuid_v2.sql
\ir native/ulid.sql
\ir native/ulid_casts.sql
\ir native/ulid_operators.sql
\ir native/shard_operators.sql
\ir native/time_range.sql
\ir native/operating.sql
\ir native/reset_lease.sql
\ir native/column_type.sql
\ir native/defaults.sql
\ir native/stored_keys.sql
\ir native/edition.sql
\ir native/backfill_start.sql
\ir native/ledger.sql
\ir native/backfill.sql
\ir native/backfill_rights.sql

-- What is written in SQL alone. These files can run again, which is how an upgrade brings them up to date.
\ir common/helpers.sql
\ir common/locks.sql
\ir common/stored_keys.sql
\ir common/keys.sql
\ir common/grants.sql
\ir common/uuid_within.sql
\ir common/partitions/bounds.sql
\ir common/partitions/create.sql
\ir common/partitions/drop.sql
\ir common/partitions/health.sql
\ir common/health.sql
\ir common/migration/scope.sql
\ir common/migration/obstacles.sql
\ir common/migration/sequences.sql
\ir common/migration/rebuild.sql
\ir common/migration/indexes.sql
\ir common/migration/high_keys.sql
\ir common/migration/function_warnings.sql
\ir common/migration/warnings.sql
\ir common/migration/steps.sql
\ir common/migration/plan.sql
\ir common/migration/adopt.sql
\ir common/migration/revert.sql
\ir common/migration/released.sql
\ir common/online/state.sql
\ir common/online/obstacles.sql
\ir common/online/shadows.sql
\ir common/online/copy.sql
\ir common/online/indexes.sql
\ir common/online/swap.sql
\ir common/online/cut_over.sql
\ir common/online/clean_up.sql
\ir common/online/abort.sql
\ir common/online/plan.sql
\ir common/settings.sql
