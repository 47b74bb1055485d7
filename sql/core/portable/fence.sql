-- The fence, and what else changes only under the generator's lock. A cancel may come between any two
-- writes, and undoes none: each order here leaves a state that is safe.

-- Fails unless the caller is the owner, and otherwise gives any number. A host's default privileges may let any role
-- write to the sequences, but do not let it pass that right on.
-- Reading a sequence locks it until the transaction ends. That comes first: a holder who then queued behind an
-- ALTER SEQUENCE would block the very callers that the ALTER waits for.
CREATE OR REPLACE FUNCTION core.right_to_lock() RETURNS integer LANGUAGE sql VOLATILE
    RETURN CASE WHEN CASE WHEN has_sequence_privilege('core.own_fence'::regclass, 'UPDATE WITH GRANT OPTION')
        THEN num_nulls(pg_sequence_last_value('api.snowflake_fence'), pg_sequence_last_value('core.own_fence'),
            pg_sequence_last_value('core.fence_lsn')) >= 0
        ELSE core.require(false, '42501'::text, 'this function is internal to snowflake_id'::text,
            'Call the functions that the manual lists.'::text) IS NULL
    END THEN 1 END;

-- Rule 2: takes the generator's lock. Every function that writes the state starts with this, and so checks its caller.
-- The first to take it does so in a block that it rolls back, which frees it at once, and on every error too.
-- It is a lock on a view that has no table, in a mode that stops no reader, and that takes the right to change the view.
CREATE OR REPLACE FUNCTION core.lock() RETURNS void LANGUAGE plpgsql VOLATILE @path@ AS $$
BEGIN
    PERFORM core.right_to_lock();
    LOCK api.snowflake_layouts IN SHARE UPDATE EXCLUSIVE MODE;
END
$$;

-- Takes the generator's lock if it is free.
CREATE OR REPLACE FUNCTION core.try_lock() RETURNS boolean LANGUAGE plpgsql VOLATILE @path@ AS $$
BEGIN
    IF core.right_to_lock() = 1 THEN
        LOCK api.snowflake_layouts IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
    END IF;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;

-- Moves the fence, and notes it as ours.
CREATE OR REPLACE FUNCTION core.raise_fence(at_least_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    fence bigint;
BEGIN
    PERFORM core.lock();
    PERFORM core.require(false, '55000'::text, detail, hint) FROM core.state_fault() WHERE detail IS NOT NULL;
    fence := setval('api.snowflake_fence', greatest(core.fence(), at_least_ms));
    PERFORM setval('core.fence_lsn', core.wal_position(is_flushed => false));
    PERFORM setval('core.own_fence', core.note(fence, core.flush_now()));
END
$$;

-- The fence as we last wrote it; NULL if our note is lost.
CREATE OR REPLACE FUNCTION core.noted_fence() RETURNS bigint LANGUAGE sql VOLATILE @path@
    RETURN (SELECT note >> 20 FROM pg_sequence_last_value('core.own_fence') AS note
        WHERE note IN (core.note(note >> 20, true), core.note(note >> 20, false)));

-- Rule 5: a time that no ID has reached, even if a tool has set the fence.
CREATE OR REPLACE FUNCTION core.safe_fence() RETURNS bigint
    LANGUAGE plpgsql VOLATILE @path@ AS $$
DECLARE
    noted_fence CONSTANT bigint := core.noted_fence();
    fence CONSTANT bigint := core.fence();
BEGIN
    IF noted_fence IS NOT NULL THEN
        RETURN greatest(fence, noted_fence);
    END IF;
    -- A database with no shard has issued nothing.
    IF core.shard() IS NULL THEN
        RETURN fence;
    END IF;
    -- The fence may be an older one, or another database's. This leaves room for our lead, and for the restarts
    -- of lanes that the tool has caused since it read the fence. One that is past all layouts must not overflow.
    RETURN greatest(least(fence, 1::bigint << 62), core.now()) + 5000;
END
$$;

-- Leaves the state as a crash does, with this fence: the next call starts the lanes there.
CREATE OR REPLACE FUNCTION core.start_anew(fence bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    PERFORM core.lock();
    PERFORM setval('api.snowflake_fence', fence);
    PERFORM setval(sequence, 0, false) FROM core.sequences() WHERE NOT is_logged;
    PERFORM setval('core.own_fence', core.note(fence, false));
END
$$;

-- Uses up every tick of a lane, up to and including this one.
CREATE OR REPLACE FUNCTION core.spend(tick_ms integer, tick bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    seal CONSTANT bigint := tick << 2;
BEGIN
    PERFORM core.lock();
    PERFORM setval(core.lane(tick_ms), core.origin_in(core.present_stamp(), seal) + core.remainder() + (core.stride() << 21));
    PERFORM setval(core.seal(tick_ms), seal);
END
$$;

-- Makes all later IDs have this time or a later one, also after a crash. It repairs the state on the way.
CREATE OR REPLACE FUNCTION core.raise_floor(floor_ms bigint, fence_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    last_ticks bigint[];
    highest_ms bigint;
    fence bigint;
    obeyed_fence bigint;
BEGIN
    PERFORM core.lock();
    -- Each is read once, as a tool may be setting them right now.
    SELECT array_agg(tick ORDER BY tick_ms), max(tick * tick_ms) INTO last_ticks, highest_ms FROM core.lanes();
    fence := core.fence();
    obeyed_fence := CASE WHEN array_position(last_ticks, NULL) IS NOT NULL THEN core.safe_fence()
        WHEN NOT core.is_own_fence(fence) THEN fence END;
    PERFORM core.require(false, '55000'::text, detail, hint)
    FROM (SELECT * FROM core.state_fault() UNION ALL SELECT * FROM core.fence_fault(obeyed_fence)) AS fault
    WHERE detail IS NOT NULL;
    floor_ms := greatest(floor_ms, obeyed_fence, 1);

    -- The fence comes first, since a cancel may break a lane. The note comes last, since it says that the lanes obey the fence.
    fence := setval('api.snowflake_fence', greatest(fence, fence_ms, floor_ms, highest_ms + 1));
    PERFORM core.spend(tick_ms, greatest(tick, (floor_ms - 1) / tick_ms))
    FROM unnest(core.ticks(), last_ticks) AS lane (tick_ms, tick);
    PERFORM core.raise_fence(fence);
END
$$;

-- Rule 4: starts the lanes at the fence, if any of the state is not what this run wrote.
CREATE OR REPLACE FUNCTION core.heed_fence()
    RETURNS void LANGUAGE plpgsql VOLATILE @path@ AS $$
BEGIN
    PERFORM core.lock();
    IF NOT core.is_own_fence(core.fence()) OR EXISTS (SELECT FROM core.lanes() WHERE tick IS NULL) THEN
        -- A fence far below the clock would look like a jump.
        PERFORM core.raise_floor(0::bigint, core.now());
    END IF;
END
$$;
