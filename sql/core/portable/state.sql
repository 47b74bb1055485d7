-- The generator's state. Only a sequence can be changed outside a transaction, so each value is one.
-- Tools set sequences too, so a value carries the proof that we wrote it. generator.sql has the argument.
--
--   snowflake_fence  a time that no ID has reached
--   own_fence        our note of the fence: a signed copy, which also says whether it is flushed. It is logged,
--                    so a missing note is never a crash's work.
--   fence_lsn        the end of the fence's record in the WAL, or 0 if the host does not tell
--   seal_N           the open tick of N ms, times 4; plus 2 if it was opened early, and 1 if the fence was not flushed then
--   lane_N           the origin of that seal, plus the shard, plus a stride for each draw
--   last_flusher()   the last transaction that wrote WAL for the fence's sake

-- The step of a lane: a prime above every shard, so that no round number is a multiple of it.
CREATE OR REPLACE FUNCTION core.stride() RETURNS bigint LANGUAGE sql IMMUTABLE @path@
    RETURN 2147483659;

DO $$
DECLARE
    cell CONSTANT text := 'INCREMENT 4611686018427387904 MINVALUE -9223372036854775808';
    lane CONSTANT text := format('INCREMENT %s MINVALUE -9223372036854775808', core.stride());
    tick_ms integer;
BEGIN
    IF to_regclass('api.snowflake_fence') IS NULL THEN
        CREATE SEQUENCE api.snowflake_fence AS bigint MINVALUE 0;
        EXECUTE 'CREATE SEQUENCE core.home_shard ' || cell;
        EXECUTE 'CREATE SEQUENCE core.own_fence ' || cell;
        EXECUTE 'CREATE UNLOGGED SEQUENCE core.fence_lsn ' || cell;
        FOREACH tick_ms IN ARRAY ARRAY[1, 10, 100, 1000] LOOP
            EXECUTE 'CREATE UNLOGGED SEQUENCE core.lane_' || tick_ms || ' ' || lane;
            EXECUTE 'CREATE UNLOGGED SEQUENCE core.seal_' || tick_ms || ' ' || cell;
        END LOOP;
    END IF;
END
$$;
COMMENT ON SEQUENCE api.snowflake_fence
    IS 'a Unix time in milliseconds that no snowflake of this database has reached; do not alter it';

-- The lengths of a tick, each of which has a lane.
CREATE OR REPLACE FUNCTION core.ticks() RETURNS integer[] LANGUAGE sql IMMUTABLE @path@
    RETURN ARRAY[1, 10, 100, 1000];

-- The sequence that holds the last position drawn.
CREATE OR REPLACE FUNCTION core.lane(tick_ms integer) RETURNS regclass LANGUAGE sql IMMUTABLE
    RETURN CASE tick_ms WHEN 1 THEN 'core.lane_1'::regclass WHEN 10 THEN 'core.lane_10'
        WHEN 100 THEN 'core.lane_100' WHEN 1000 THEN 'core.lane_1000' END;

-- The sequence that says which tick of a lane is open.
CREATE OR REPLACE FUNCTION core.seal(tick_ms integer) RETURNS regclass LANGUAGE sql IMMUTABLE
    RETURN CASE tick_ms WHEN 1 THEN 'core.seal_1'::regclass WHEN 10 THEN 'core.seal_10'
        WHEN 100 THEN 'core.seal_100' WHEN 1000 THEN 'core.seal_1000' END;

-- Dumps of data set this sequence by its name, which therefore stays.
CREATE OR REPLACE FUNCTION core.last_flusher() RETURNS regclass LANGUAGE sql IMMUTABLE @path@
    RETURN 'core.home_shard'::regclass;

-- The generator's sequences.
CREATE OR REPLACE FUNCTION core.sequences() RETURNS TABLE (sequence regclass, is_logged boolean)
    LANGUAGE sql IMMUTABLE ROWS 12 @path@
BEGIN ATOMIC
    VALUES ('api.snowflake_fence'::regclass, true), (core.last_flusher(), true),
        ('core.own_fence', true), ('core.fence_lsn', false)
    UNION ALL
    SELECT unnest(ARRAY[core.lane(tick_ms), core.seal(tick_ms)]), false
    FROM unnest(core.ticks()) AS tick_ms;
END;

-- The clock, in Unix milliseconds.
CREATE OR REPLACE FUNCTION core.now() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN core.now_us() / 1000;

-- The fence, read slowly.
CREATE OR REPLACE FUNCTION core.stored_fence() RETURNS bigint
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    RETURN (SELECT last_value FROM api.snowflake_fence);
END
$$;

-- The fence.
-- The quick way gives NULL after setval(..., false) and after RESTART.
CREATE OR REPLACE FUNCTION core.fence() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN coalesce(pg_sequence_last_value('api.snowflake_fence'), core.stored_fence());

-- Our note of a fence: its 43 bits, one for "flushed", and 19 that only this database and shard would write.
CREATE OR REPLACE FUNCTION core.note(fence bigint, is_flushed boolean) RETURNS bigint LANGUAGE sql STABLE
    RETURN (fence << 20) | (is_flushed::integer << 19)::bigint
        | (hashint8extended(fence, hashint8extended(core.remainder(), core.home() + is_flushed::integer)) & 524287::bigint);

-- Whether we wrote this fence.
CREATE OR REPLACE FUNCTION core.is_own_fence(fence bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN (pg_sequence_last_value('core.own_fence') IN (core.note(fence, true), core.note(fence, false))) IS TRUE;

-- Whether we wrote this fence, and have seen it flushed.
CREATE OR REPLACE FUNCTION core.is_settled(fence bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN pg_sequence_last_value('core.own_fence') = core.note(fence, true);

-- The tick that a seal opens.
CREATE OR REPLACE FUNCTION core.tick_of(seal bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN seal >> 2;

-- Rule 3: where a lane starts under a seal, in the run with this stamp. It is far below zero, as lastval() may show a lane,
-- and nobody should take that for a key.
CREATE OR REPLACE FUNCTION core.origin_in(stamp bigint, seal bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN (hashint8extended(seal, stamp) >> 3) - (1::bigint << 62);

-- The same, in this run.
CREATE OR REPLACE FUNCTION core.origin(seal bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN core.origin_in(core.run_stamp(), seal);

-- The draw that a lane's value stands for: its distance from the origin. No value overflows this.
CREATE OR REPLACE FUNCTION core.distance_in(stamp bigint, seal bigint, value bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN least(value, 0::bigint) - core.origin_in(stamp, seal);

-- The first draw of a tick: the shard, and a counter in the tick's lower half. Two runs keep a fixed distance in all ticks.
CREATE OR REPLACE FUNCTION core.first_draw(drawn bigint, tick bigint, bits integer) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN drawn % core.stride() + ((hashint8(tick) + (core.run_stamp() >> 1)) & (((1::bigint << bits) - 1) >> 1)) * core.stride();

-- Whether a draw is a whole number of strides, of at most that many bits, from where we started the lane.
CREATE OR REPLACE FUNCTION core.is_in_step(drawn bigint, bits integer) RETURNS boolean LANGUAGE sql STABLE
    RETURN drawn % core.stride() = core.remainder() AND drawn >= 0::bigint AND drawn < core.stride() << bits;

-- Whether the lane and the seal behind a draw are as we left them. Wasted draws may have passed any layout's counter.
CREATE OR REPLACE FUNCTION core.is_intact(drawn bigint) RETURNS boolean LANGUAGE sql STABLE
    RETURN core.is_in_step(drawn, 24);

-- The last tick and counter of each lane. They are NULL if it is not intact, and on a standby, which cannot read it.
CREATE OR REPLACE FUNCTION core.lanes() RETURNS TABLE (tick_ms integer, tick bigint, counter bigint)
    LANGUAGE plpgsql VOLATILE ROWS 4 @pinned@ AS $$
DECLARE
    seal bigint;
    drawn bigint;
BEGIN
    FOREACH tick_ms IN ARRAY core.ticks() LOOP
        IF NOT pg_is_in_recovery() THEN
            seal := pg_sequence_last_value(core.seal(tick_ms));
            drawn := core.distance_in(core.present_stamp(), seal, pg_sequence_last_value(core.lane(tick_ms)));
        END IF;
        tick := CASE WHEN core.is_intact(drawn) THEN core.tick_of(seal) END;
        counter := CASE WHEN tick IS NOT NULL THEN drawn / core.stride() END;
        RETURN NEXT;
    END LOOP;
END
$$;

-- The start of the latest tick in any lane.
CREATE OR REPLACE FUNCTION core.highest_ms() RETURNS bigint LANGUAGE sql VOLATILE @path@
    RETURN (SELECT max(tick * tick_ms) FROM core.lanes());
