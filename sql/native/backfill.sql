-- IDs with old times.

-- Rows are only added: a counter would leave thousands of dead versions in one batch. Like a lane,
-- the key knows no epoch, so that all spellings of a layout share it.
CREATE TABLE @extschema@.snowflake_backfill_ledger (
    time_ms bigint,
    wanted_ms bigint NOT NULL,
    shard_id integer,
    tick_ms integer,
    capacity integer,
    sequence integer,
    PRIMARY KEY (shard_id, tick_ms, capacity, time_ms, sequence)
);
CREATE INDEX snowflake_backfill_ledger_spills ON @extschema@.snowflake_backfill_ledger
    (shard_id, tick_ms, capacity, wanted_ms, (time_ms - wanted_ms)) WHERE time_ms > wanted_ms;
COMMENT ON TABLE @extschema@.snowflake_backfill_ledger IS 'every ID that snowflake_backfill() has given out';
SELECT pg_extension_config_dump('@extschema@.snowflake_backfill_ledger', '');
-- Without this, the database's owner could neither dump nor restore it.
GRANT SELECT, INSERT ON @extschema@.snowflake_backfill_ledger TO pg_database_owner;

CREATE FUNCTION @extschema@._snowflake_backfill_start(
    timestamptz, bigint, @extschema@.snowflake_layout, boolean,
    OUT wanted_ms bigint, OUT tick_ms integer, OUT capacity integer
) LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_backfill_start_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_backfill_start(timestamptz, bigint, @extschema@.snowflake_layout, boolean)
    IS 'internal: checks the arguments of snowflake_backfill()';

-- The body is bound now, by OID, so no later change of a schema can redirect the definer's rights.
-- It is planned while the ledger may be empty, hence no sequential scans.
CREATE FUNCTION @extschema@.snowflake_backfill(
    created_at timestamptz, shard_id bigint, layout @extschema@.snowflake_layout DEFAULT 'twitter'
) RETURNS bigint LANGUAGE sql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
BEGIN ATOMIC
    -- Transactions take turns for a shard. Locks on ticks would let two batches deadlock.
    SELECT pg_advisory_xact_lock('@extschema@.snowflake_backfill_ledger'::regclass::integer, (shard_id % 2147483648)::integer);

    WITH RECURSIVE start AS MATERIALIZED (
        SELECT shard_id AS shard, * FROM @extschema@._snowflake_backfill_start(created_at, shard_id, layout,
            EXISTS (SELECT FROM pg_db_role_setting WHERE 'snowflake_id.shard_id=' || shard_id::text = ANY (setconfig)))
    ), probe (time_ms, sequence) AS (
        -- Begin a tick before the one that this time last spilled into, as if that one were full.
        SELECT s.wanted_ms - s.tick_ms + coalesce((
            SELECT l.time_ms - l.wanted_ms FROM @extschema@.snowflake_backfill_ledger l
            WHERE (l.shard_id, l.tick_ms, l.capacity, l.wanted_ms) = (s.shard, s.tick_ms, s.capacity, s.wanted_ms)
                AND l.time_ms > l.wanted_ms
            ORDER BY 1 DESC LIMIT 1
        ), 0), s.capacity
        FROM start s
        UNION ALL
        SELECT p.time_ms + s.tick_ms, coalesce((
            SELECT l.sequence + 1 FROM @extschema@.snowflake_backfill_ledger l
            WHERE (l.shard_id, l.tick_ms, l.capacity, l.time_ms) = (s.shard, s.tick_ms, s.capacity, p.time_ms + s.tick_ms)
            ORDER BY l.sequence DESC LIMIT 1
        ), 0)
        FROM probe p, start s WHERE p.sequence >= s.capacity
    )
    INSERT INTO @extschema@.snowflake_backfill_ledger AS l (time_ms, wanted_ms, shard_id, tick_ms, capacity, sequence)
    SELECT p.time_ms, s.wanted_ms, s.shard, s.tick_ms, s.capacity, p.sequence
    FROM probe p, start s WHERE p.sequence < s.capacity
    -- With an old snapshot, this turns a conflict into a serialization failure, which can be retried.
    ON CONFLICT DO NOTHING
    RETURNING @extschema@.snowflake_make(
        timestamptz 'epoch' + l.time_ms * interval '1 ms', l.shard_id::bigint, l.sequence::bigint, layout);
END;
COMMENT ON FUNCTION @extschema@.snowflake_backfill(timestamptz, bigint, @extschema@.snowflake_layout)
    IS 'an ID with an old time, in a shard kept for that; unique across batches and sessions';
REVOKE ALL ON FUNCTION @extschema@.snowflake_backfill(timestamptz, bigint, @extschema@.snowflake_layout) FROM PUBLIC;
