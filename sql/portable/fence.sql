-- The fence, and what else changes only under the generator's lock. A cancel may come between any two
-- writes, and undoes none: each order here leaves a state that is safe.

-- Callers take it in a block that they roll back, which frees it at once, and on every error too.
-- Reading a sequence locks it until the transaction ends. That comes first: a holder who then queued behind an
-- ALTER SEQUENCE would block the very callers that the ALTER waits for.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_lock() RETURNS void LANGUAGE sql VOLATILE
    RETURN pg_advisory_xact_lock('pg_class'::regclass::oid::integer, CASE WHEN num_nulls(
        pg_sequence_last_value('@extschema@.snowflake_fence'), pg_sequence_last_value('@extschema@._snowflake_own_fence'),
        pg_sequence_last_value('@extschema@._snowflake_fence_lsn'), pg_sequence_last_value('@extschema@._snowflake_home_shard')
    ) >= 0 THEN '@extschema@.snowflake_fence'::regclass::oid::integer END);
COMMENT ON FUNCTION @extschema@._snowflake_lock IS
    'internal: takes the generator''s lock';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_raise_fence(at_least_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fence CONSTANT bigint := greatest(@extschema@._snowflake_fence(), at_least_ms);
BEGIN
    PERFORM @extschema@._snowflake_require(false, '55000'::text, detail, hint) FROM @extschema@._snowflake_state_fault()
    WHERE detail IS NOT NULL;
    PERFORM setval('@extschema@.snowflake_fence', fence);
    PERFORM setval('@extschema@._snowflake_fence_lsn', (pg_current_wal_insert_lsn() - '0/0')::bigint);
    -- From PostgreSQL 17 on, SQL can flush the WAL without a commit.
    IF has_function_privilege(to_regprocedure('pg_logical_emit_message(boolean, text, text, boolean)'), 'EXECUTE') THEN
        PERFORM pg_logical_emit_message(false, 'snowflake_id', ''::text, true);
    END IF;
    PERFORM setval('@extschema@._snowflake_own_fence', fence # @extschema@._snowflake_run_stamp());
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_raise_fence IS
    'internal: moves the fence, and marks it as this run''s';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_is_fence_flushed() RETURNS boolean LANGUAGE sql VOLATILE
    RETURN pg_current_wal_flush_lsn() - '0/0' >= pg_sequence_last_value('@extschema@._snowflake_fence_lsn');
COMMENT ON FUNCTION @extschema@._snowflake_is_fence_flushed IS
    'internal: whether the fence would outlive a crash';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_close_ticks() RETURNS void LANGUAGE sql VOLATILE
BEGIN ATOMIC
    -- A sequence that was "not called" reads as NULL.
    SELECT count(setval(@extschema@._snowflake_seal(tick_ms), 0, false)) FROM unnest(@extschema@._snowflake_ticks()) AS tick_ms;
END;
COMMENT ON FUNCTION @extschema@._snowflake_close_ticks IS
    'internal: makes every lane open a new tick before its next ID';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_raise_floor(floor_ms bigint, fence_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._snowflake_close_ticks();
    PERFORM setval(lane, spent)
    FROM unnest(@extschema@._snowflake_ticks()) AS tick_ms, @extschema@._snowflake_lane(tick_ms) AS lane,
        @extschema@._snowflake_last_before(floor_ms, tick_ms) AS spent
    WHERE (pg_sequence_last_value(lane) >= spent) IS NOT TRUE;
    -- A restore may have put the fence below a lane.
    PERFORM @extschema@._snowflake_raise_fence(greatest(floor_ms, fence_ms, @extschema@._snowflake_highest_ms() + 1));
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_raise_floor IS
    'internal: makes all later IDs have this time or a later one, also after a crash';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_heed_fence()
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fence CONSTANT bigint := @extschema@._snowflake_fence();
BEGIN
    IF NOT @extschema@._snowflake_is_own_fence(fence) THEN
        PERFORM @extschema@._snowflake_require(false, '55000'::text, detail, hint)
        FROM @extschema@._snowflake_fence_fault(fence) WHERE detail IS NOT NULL;
        -- A fence far below the clock would look like a jump.
        PERFORM @extschema@._snowflake_raise_floor(fence, @extschema@._snowflake_now());
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_heed_fence IS
    'internal: takes a fence that another run or a restore wrote as the floor of all lanes';
