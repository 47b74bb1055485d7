-- IDs with old times. The header of ledger.sql says why these bodies are bound by OID.

-- Checks the arguments of snowflake_backfill().
CREATE OR REPLACE FUNCTION core.backfill_start(
    timestamptz, bigint, api.snowflake_layout, boolean,
    OUT wanted_ms bigint, OUT tick_ms integer, OUT capacity integer
) LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_backfill_start_wrapper';

-- The errors of a ledger that is not safe to write to.
CREATE OR REPLACE FUNCTION core.refuse_ledger(has_triggers boolean) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
BEGIN
    IF has_triggers THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'snowflake_backfill_ledger has triggers, which would run with a superuser''s rights',
            HINT = 'As a superuser, drop them and any foreign key to it, and then VACUUM it.';
    END IF;
    RAISE serialization_failure USING MESSAGE = 'snowflake_backfill_ledger was made or altered after this snapshot was taken',
        HINT = 'Retry in a new transaction.';
END
$$;

-- It is planned while the ledger may be empty, hence no sequential scans.
CREATE OR REPLACE FUNCTION api.snowflake_backfill(
    created_at timestamptz, shard_id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout()
) RETURNS bigint LANGUAGE sql VOLATILE STRICT SECURITY DEFINER
    @path@ SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
BEGIN ATOMIC
    -- Dumps carry the fence, and the ledger once there is one.
    SELECT core.open_ledger() FROM pg_extension WHERE extname = 'snowflake_id' AND cardinality(extconfig) < 2;
    SELECT core.backfill_with_kept_plan((created_at, shard_id, layout)::core.backfill);
END;
COMMENT ON FUNCTION api.snowflake_backfill(timestamptz, bigint, api.snowflake_layout)
    IS 'an ID with an old time, in a shard kept for that; unique across batches and sessions';
