-- What takes 0.1.0's declarations to this version's. scripts/join-sql appends all of common/.

\ir preamble.sql
\ir native/library_check.sql
\ir native/defaults.sql
\ir native/stored_keys.sql
\ir native/edition.sql
\ir native/gen_snowflake.sql
\ir native/ulid_casts.sql
\ir native/time_range.sql
\ir native/uuid_v2.sql
\ir native/reset_lease.sql

COMMENT ON FUNCTION @extschema@.snowflake_leases() IS 'the shards recorded in the store of leases; a released one has no host';

ALTER FUNCTION @extschema@.snowflake_nextvals(integer, @extschema@.snowflake_layout)
    SUPPORT @extschema@._snowflake_copy_support;

ALTER TABLE @extschema@.snowflake_backfill_ledger RENAME TO _snowflake_old_ledger;
\ir native/ledger.sql
\ir native/backfill.sql
\ir native/old_ledger.sql
