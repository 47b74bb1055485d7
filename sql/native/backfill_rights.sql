-- Apart from backfill.sql, which an upgrade runs too: there, it would take back what users have granted.
REVOKE ALL ON FUNCTION @extschema@.snowflake_backfill(timestamptz, bigint, @extschema@.snowflake_layout) FROM PUBLIC;
