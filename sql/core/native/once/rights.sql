-- The calls that are not for every role, and the rights on the ledger.

REVOKE ALL ON FUNCTION api.snowflake_leases() FROM PUBLIC;
REVOKE ALL ON FUNCTION api.snowflake_advance(bigint, api.snowflake_layout) FROM PUBLIC;
REVOKE ALL ON FUNCTION api.snowflake_accept_clock() FROM PUBLIC;
REVOKE ALL ON FUNCTION api.snowflake_reset_clock() FROM PUBLIC;
REVOKE ALL ON FUNCTION api.snowflake_reset_lease(integer) FROM PUBLIC;
-- GRANT ... ON ALL TABLES fails for a role that has no right at all on one of them.
GRANT SELECT ON api.snowflake_backfill_ledger TO PUBLIC;
GRANT SELECT, INSERT, DELETE, TRUNCATE ON api.snowflake_backfill_ledger TO pg_database_owner WITH GRANT OPTION;
REVOKE ALL ON FUNCTION core.open_ledger() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION core.open_ledger() TO pg_database_owner;
REVOKE ALL ON FUNCTION api.snowflake_backfill(timestamptz, bigint, api.snowflake_layout) FROM PUBLIC;
REVOKE ALL ON FUNCTION api.snowflake_catch_up() FROM PUBLIC;
