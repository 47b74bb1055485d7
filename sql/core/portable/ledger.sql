-- This edition has no snowflake_backfill(), but keeps the ledger that a native dump brings, for the way back.

-- Puts the ledger in the place of its stand-in, which core/shared/ledger.sql makes.
CREATE OR REPLACE FUNCTION core.open_ledger() RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
DECLARE
    stand_in CONSTANT regclass := to_regclass('api.snowflake_backfill_ledger');
    statement text;
BEGIN
    PERFORM core.require_tools();
    -- A view that COPY has open cannot be dropped, but it can be renamed.
    ALTER VIEW api.snowflake_backfill_ledger RENAME TO _snowflake_former_ledger;
    CREATE TABLE api.snowflake_backfill_ledger (
        time_ms bigint, wanted_ms bigint, shard_id integer, tick_ms integer, capacity integer, sequence integer
    );
    FOR statement IN SELECT sql FROM tool.excess_rights(to_regclass('api.snowflake_backfill_ledger'), stand_in) LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
