-- IDs with old times. The header of ledger.sql says why these bodies are bound by OID.

-- Checks the arguments of snowflake_backfill().
CREATE OR REPLACE FUNCTION our.backfill_start(
    timestamptz, bigint, api.snowflake_layout, boolean,
    OUT wanted_ms bigint, OUT tick_ms integer, OUT capacity integer
) LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_backfill_start_wrapper';

-- Takes the next free ID of a time; it gets its body once there is a ledger.
CREATE FUNCTION our.record_backfill(created_at timestamptz, shard_id bigint, layout api.snowflake_layout)
    -- The SET keeps it from being inlined before it has its body.
    RETURNS bigint LANGUAGE sql VOLATILE STRICT SET jit = off RETURN NULL::bigint;

-- The errors of a ledger that is not safe to write to.
CREATE OR REPLACE FUNCTION our.refuse_ledger(has_triggers boolean) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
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

-- Gives our.record_backfill() its body.
CREATE OR REPLACE FUNCTION our.bind_ledger() RETURNS void
    LANGUAGE plpgsql VOLATILE @inner@ AS $$
BEGIN
    EXECUTE $create$
    CREATE OR REPLACE FUNCTION our.record_backfill(
        created_at timestamptz, shard_id bigint, layout api.snowflake_layout
    ) RETURNS bigint LANGUAGE sql VOLATILE STRICT
    BEGIN ATOMIC
        -- Transactions take turns for a shard. Locks on ticks would let two batches deadlock.
        SELECT pg_advisory_xact_lock('api.snowflake_backfill_ledger'::regclass::integer, (shard_id % 2147483648)::integer)
        WHERE has_table_privilege('api.snowflake_backfill_ledger'::regclass, 'INSERT');

        WITH RECURSIVE start AS MATERIALIZED (
            SELECT shard_id AS shard, * FROM our.backfill_start(created_at, shard_id, layout,
                EXISTS (SELECT FROM pg_db_role_setting WHERE 'snowflake_id.shard_id=' || shard_id::text = ANY (setconfig)))
        ), probe (time_ms, sequence) AS (
            -- Begin a tick before the one that this time last spilled into, as if that one were full.
            SELECT s.wanted_ms - s.tick_ms + coalesce((
                SELECT l.time_ms - l.wanted_ms FROM api.snowflake_backfill_ledger l
                WHERE (l.shard_id, l.tick_ms, l.capacity, l.wanted_ms) = (s.shard, s.tick_ms, s.capacity, s.wanted_ms)
                    AND l.time_ms > l.wanted_ms
                ORDER BY 1 DESC LIMIT 1
            ), 0), s.capacity
            FROM start s
            UNION ALL
            SELECT p.time_ms + s.tick_ms, coalesce((
                SELECT l.sequence + 1 FROM api.snowflake_backfill_ledger l
                WHERE (l.shard_id, l.tick_ms, l.capacity, l.time_ms) = (s.shard, s.tick_ms, s.capacity, p.time_ms + s.tick_ms)
                ORDER BY l.sequence DESC LIMIT 1
            ), 0)
            FROM probe p, start s WHERE p.sequence >= s.capacity
        ), recorded AS (
            INSERT INTO api.snowflake_backfill_ledger AS l (time_ms, wanted_ms, shard_id, tick_ms, capacity, sequence)
            SELECT p.time_ms, s.wanted_ms, s.shard, s.tick_ms, s.capacity, p.sequence
            FROM probe p, start s WHERE p.sequence < s.capacity
            -- With an old snapshot, this turns a conflict into a serialization failure, which can be retried.
            ON CONFLICT DO NOTHING
            RETURNING api.snowflake_make(
                timestamptz 'epoch' + l.time_ms * interval '1 ms', l.shard_id::bigint, l.sequence::bigint, layout) AS id
        )
        -- GRANT ALL lets a role attach a trigger, which would run as a superuser. This filter comes after
        -- the table's lock and before the insert, and currtid2() tells whether the row is still the latest.
        SELECT id FROM recorded WHERE coalesce(
            (SELECT CASE WHEN NOT relhastriggers AND ctid = currtid2('pg_catalog.pg_class', ctid) THEN true
                WHEN relhastriggers THEN our.refuse_ledger(true) END
             FROM pg_class WHERE oid = 'api.snowflake_backfill_ledger'::regclass),
            (SELECT our.refuse_ledger(false)));
    END
    $create$;
END
$$;

-- An upgrade gives that body to a ledger that exists already.
DO $$
DECLARE
    seed CONSTANT text := current_setting('geqo_seed');
BEGIN
    SET LOCAL geqo_seed = @mark@;
    PERFORM our.bind_ledger() WHERE pg_relation_filenode(to_regclass('api.snowflake_backfill_ledger')) IS NOT NULL;
    PERFORM set_config('geqo_seed', seed, true);
END
$$;

\ir native/backfill_plan.sql

-- It is planned while the ledger may be empty, hence no sequential scans.
CREATE OR REPLACE FUNCTION api.snowflake_backfill(
    created_at timestamptz, shard_id bigint, layout api.snowflake_layout DEFAULT our.omitted_layout()
) RETURNS bigint LANGUAGE sql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
BEGIN ATOMIC
    -- Dumps carry the fence, and the ledger once there is one.
    SELECT our.open_ledger() FROM pg_extension WHERE extname = 'snowflake_id' AND cardinality(extconfig) < 2;
    SELECT our.backfill_with_kept_plan((created_at, shard_id, layout)::our.backfill);
END;
COMMENT ON FUNCTION api.snowflake_backfill(timestamptz, bigint, api.snowflake_layout)
    IS 'an ID with an old time, in a shard kept for that; unique across batches and sessions';
REVOKE ALL ON FUNCTION api.snowflake_backfill(timestamptz, bigint, api.snowflake_layout) FROM PUBLIC;
