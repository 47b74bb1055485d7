-- The fence, and what else changes only under the generator's lock. A cancel may come between any two
-- writes, and undoes none: each order here leaves a state that is safe.

-- Fails unless the caller is the owner, and otherwise gives any number. A host's default privileges may let any role
-- write to the sequences, but do not let it pass that right on.
-- Reading a sequence locks it until the transaction ends. That comes first: a holder who then queued behind an
-- ALTER SEQUENCE would block the very callers that the ALTER waits for.
CREATE OR REPLACE FUNCTION our.right_to_lock() RETURNS integer LANGUAGE sql VOLATILE
    RETURN CASE WHEN CASE WHEN has_sequence_privilege('our.own_fence'::regclass, 'UPDATE WITH GRANT OPTION')
        THEN num_nulls(pg_sequence_last_value('api.snowflake_fence'), pg_sequence_last_value('our.own_fence'),
            pg_sequence_last_value('our.fence_lsn')) >= 0
        ELSE our.require(false, '42501'::text, 'this function is internal to snowflake_id'::text,
            'Call the functions that the manual lists.'::text) IS NULL
    END THEN 1 END;

-- Takes the generator's lock. Every function that writes the state starts with this, and so checks its caller.
-- The first to take it does so in a block that it rolls back, which frees it at once, and on every error too.
-- It is a lock on a view that has no table, in a mode that stops no reader, and that takes the right to change the view.
CREATE OR REPLACE FUNCTION our.lock() RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM our.right_to_lock();
    LOCK api.snowflake_layouts IN SHARE UPDATE EXCLUSIVE MODE;
END
$$;

-- Takes the generator's lock if it is free.
CREATE OR REPLACE FUNCTION our.try_lock() RETURNS boolean LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF our.right_to_lock() = 1 THEN
        LOCK api.snowflake_layouts IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
    END IF;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;

-- Moves the fence, and notes it as ours.
CREATE OR REPLACE FUNCTION our.raise_fence(at_least_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fence bigint;
BEGIN
    PERFORM our.lock();
    PERFORM our.require(false, '55000'::text, detail, hint) FROM our.state_fault() WHERE detail IS NOT NULL;
    fence := setval('api.snowflake_fence', greatest(our.fence(), at_least_ms));
    PERFORM setval('our.fence_lsn', our.wal_position(is_flushed => false));
    PERFORM setval('our.own_fence', our.note(fence, our.flush_now()));
END
$$;

-- A time that no ID has reached, even if a tool has set the fence.
CREATE OR REPLACE FUNCTION our.safe_fence() RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    note CONSTANT bigint := pg_sequence_last_value('our.own_fence');
    noted_fence CONSTANT bigint := note >> 20;
    fence CONSTANT bigint := our.fence();
BEGIN
    IF note IN (our.note(noted_fence, true), our.note(noted_fence, false)) THEN
        RETURN greatest(fence, noted_fence);
    END IF;
    -- A database with no shard has issued nothing.
    IF our.shard() IS NULL THEN
        RETURN fence;
    END IF;
    -- The fence may be an older one, or another database's. This leaves room for our lead, and for the restarts
    -- of lanes that the tool has caused since it read the fence. One that is past all layouts must not overflow.
    RETURN greatest(least(fence, 1::bigint << 62), our.now()) + 5000;
END
$$;

-- Leaves the state as a crash does, with this fence: the next call starts the lanes there.
CREATE OR REPLACE FUNCTION our.start_anew(fence bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM our.lock();
    PERFORM setval('api.snowflake_fence', fence);
    PERFORM setval(sequence, 0, false) FROM our.sequences() WHERE NOT is_logged;
    PERFORM setval('our.own_fence', our.note(fence, false));
END
$$;

-- Uses up every tick of a lane, up to and including this one.
CREATE OR REPLACE FUNCTION our.spend(tick_ms integer, tick bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    seal CONSTANT bigint := tick << 2;
BEGIN
    PERFORM our.lock();
    PERFORM setval(our.lane(tick_ms), our.origin_in(our.present_stamp(), seal) + our.remainder() + (our.stride() << 21));
    PERFORM setval(our.seal(tick_ms), seal);
END
$$;

-- Makes all later IDs have this time or a later one, also after a crash. It repairs the state on the way.
CREATE OR REPLACE FUNCTION our.raise_floor(floor_ms bigint, fence_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last_ticks bigint[];
    highest_ms bigint;
    fence bigint;
    obeyed_fence bigint;
BEGIN
    PERFORM our.lock();
    -- Each is read once, as a tool may be setting them right now.
    SELECT array_agg(tick ORDER BY tick_ms), max(tick * tick_ms) INTO last_ticks, highest_ms FROM our.lanes();
    fence := our.fence();
    obeyed_fence := CASE WHEN array_position(last_ticks, NULL) IS NOT NULL THEN our.safe_fence()
        WHEN NOT our.is_own_fence(fence) THEN fence END;
    PERFORM our.require(false, '55000'::text, detail, hint)
    FROM (SELECT * FROM our.state_fault() UNION ALL SELECT * FROM our.fence_fault(obeyed_fence)) AS fault
    WHERE detail IS NOT NULL;
    floor_ms := greatest(floor_ms, obeyed_fence, 1);

    -- The fence comes first, since a cancel may break a lane. The note comes last, since it says that the lanes obey the fence.
    fence := setval('api.snowflake_fence', greatest(fence, fence_ms, floor_ms, highest_ms + 1));
    PERFORM our.spend(tick_ms, greatest(tick, (floor_ms - 1) / tick_ms))
    FROM unnest(our.ticks(), last_ticks) AS lane (tick_ms, tick);
    PERFORM our.raise_fence(fence);
END
$$;

-- Starts the lanes at the fence, if any of the state is not what this run wrote.
CREATE OR REPLACE FUNCTION our.heed_fence()
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM our.lock();
    IF NOT our.is_own_fence(our.fence()) OR EXISTS (SELECT FROM our.lanes() WHERE tick IS NULL) THEN
        -- A fence far below the clock would look like a jump.
        PERFORM our.raise_floor(0::bigint, our.now());
    END IF;
END
$$;
