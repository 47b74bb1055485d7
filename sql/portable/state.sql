-- The generator's state. Only a sequence can be changed outside a transaction, so each value is one.
-- Tools set sequences too, so a value carries the proof that we wrote it. generator.sql has the argument.
--
--   snowflake_fence  a time that no ID has reached
--   own_fence        our note of the fence: a signed copy, which also says whether it is flushed. It is logged,
--                    so a missing note is never a crash's work.
--   fence_lsn        the end of the fence's record in the WAL, or 0 if the host does not tell
--   seal_N           the open tick of N ms, times 4; plus 2 if it was opened early, and 1 if the fence was not flushed then
--   lane_N           the origin of that seal, plus the shard, plus a stride for each draw
--   home_shard       the last transaction that wrote WAL for the fence's sake.

-- The step of a lane: a prime above every shard, so that no round number is a multiple of it.
CREATE OR REPLACE FUNCTION our.stride() RETURNS bigint LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
    RETURN 2147483659;

DO $$
DECLARE
    cell CONSTANT text := 'INCREMENT 4611686018427387904 MINVALUE -9223372036854775808';
    lane CONSTANT text := format('INCREMENT %s MINVALUE -9223372036854775808', our.stride());
    tick_ms integer;
BEGIN
    IF to_regclass('api.snowflake_fence') IS NULL THEN
        CREATE SEQUENCE api.snowflake_fence AS bigint MINVALUE 0;
        EXECUTE 'CREATE SEQUENCE our.home_shard ' || cell;
        EXECUTE 'CREATE SEQUENCE our.own_fence ' || cell;
        EXECUTE 'CREATE UNLOGGED SEQUENCE our.fence_lsn ' || cell;
        FOREACH tick_ms IN ARRAY ARRAY[1, 10, 100, 1000] LOOP
            EXECUTE 'CREATE UNLOGGED SEQUENCE our.lane_' || tick_ms || ' ' || lane;
            EXECUTE 'CREATE UNLOGGED SEQUENCE our.seal_' || tick_ms || ' ' || cell;
        END LOOP;
    END IF;
END
$$;
COMMENT ON SEQUENCE api.snowflake_fence
    IS 'a Unix time in milliseconds that no snowflake of this database has reached; do not alter it';

-- The lengths of a tick, each of which has a lane.
CREATE OR REPLACE FUNCTION our.ticks() RETURNS integer[] LANGUAGE sql IMMUTABLE
    RETURN ARRAY[1, 10, 100, 1000];

-- The sequence that holds the last position drawn.
CREATE OR REPLACE FUNCTION our.lane(tick_ms integer) RETURNS regclass LANGUAGE sql IMMUTABLE
    RETURN CASE tick_ms WHEN 1 THEN 'our.lane_1'::regclass WHEN 10 THEN 'our.lane_10'
        WHEN 100 THEN 'our.lane_100' WHEN 1000 THEN 'our.lane_1000' END;

-- The sequence that says which tick of a lane is open.
CREATE OR REPLACE FUNCTION our.seal(tick_ms integer) RETURNS regclass LANGUAGE sql IMMUTABLE
    RETURN CASE tick_ms WHEN 1 THEN 'our.seal_1'::regclass WHEN 10 THEN 'our.seal_10'
        WHEN 100 THEN 'our.seal_100' WHEN 1000 THEN 'our.seal_1000' END;

-- The generator's sequences.
CREATE OR REPLACE FUNCTION our.sequences() RETURNS TABLE (sequence regclass, is_logged boolean)
    LANGUAGE sql IMMUTABLE ROWS 12 SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    VALUES ('api.snowflake_fence'::regclass, true), ('our.home_shard', true),
        ('our.own_fence', true), ('our.fence_lsn', false)
    UNION ALL
    SELECT unnest(ARRAY[our.lane(tick_ms), our.seal(tick_ms)]), false
    FROM unnest(our.ticks()) AS tick_ms;
END;

-- The clock, in Unix milliseconds.
CREATE OR REPLACE FUNCTION our.now() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN our.now_us() / 1000;

-- The fence, read slowly.
CREATE OR REPLACE FUNCTION our.stored_fence() RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT last_value FROM api.snowflake_fence);
END
$$;

-- The fence.
-- The quick way gives NULL after setval(..., false) and after RESTART.
CREATE OR REPLACE FUNCTION our.fence() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN coalesce(pg_sequence_last_value('api.snowflake_fence'), our.stored_fence());

-- Our note of a fence: its 43 bits, one for "flushed", and 19 that only this database and shard would write.
CREATE OR REPLACE FUNCTION our.note(fence bigint, is_flushed boolean) RETURNS bigint LANGUAGE sql STABLE
    RETURN (fence << 20) | (is_flushed::integer << 19)::bigint
        | (hashint8extended(fence, hashint8extended(our.remainder(), our.home() + is_flushed::integer)) & 524287::bigint);

-- Whether we wrote this fence.
CREATE OR REPLACE FUNCTION our.is_own_fence(fence bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN (pg_sequence_last_value('our.own_fence') IN (our.note(fence, true), our.note(fence, false))) IS TRUE;

-- Whether we wrote this fence, and have seen it flushed.
CREATE OR REPLACE FUNCTION our.is_settled(fence bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN pg_sequence_last_value('our.own_fence') = our.note(fence, true);

-- The tick that a seal opens.
CREATE OR REPLACE FUNCTION our.tick_of(seal bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN seal >> 2;

-- Where a lane starts under a seal, in the run with this stamp. It is far below zero, as lastval() may show a lane,
-- and nobody should take that for a key.
CREATE OR REPLACE FUNCTION our.origin_in(stamp bigint, seal bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN (hashint8extended(seal, stamp) >> 3) - (1::bigint << 62);

-- The same, in this run.
CREATE OR REPLACE FUNCTION our.origin(seal bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN our.origin_in(our.run_stamp(), seal);

-- The draw that a lane's value stands for: its distance from the origin. No value overflows this.
CREATE OR REPLACE FUNCTION our.distance_in(stamp bigint, seal bigint, value bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN least(value, 0::bigint) - our.origin_in(stamp, seal);

-- The first draw of a tick: the shard, and a counter in the tick's lower half. Two runs keep a fixed distance in all ticks.
CREATE OR REPLACE FUNCTION our.first_draw(drawn bigint, tick bigint, bits integer) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN drawn % our.stride() + ((hashint8(tick) + (our.run_stamp() >> 1)) & (((1::bigint << bits) - 1) >> 1)) * our.stride();

-- Whether a draw is a whole number of strides, of at most that many bits, from where we started the lane.
CREATE OR REPLACE FUNCTION our.is_in_step(drawn bigint, bits integer) RETURNS boolean LANGUAGE sql STABLE
    RETURN drawn % our.stride() = our.remainder() AND drawn >= 0::bigint AND drawn < our.stride() << bits;

-- Whether the lane and the seal behind a draw are as we left them. Wasted draws may have passed any layout's counter.
CREATE OR REPLACE FUNCTION our.is_intact(drawn bigint) RETURNS boolean LANGUAGE sql STABLE
    RETURN our.is_in_step(drawn, 24);

-- The last tick and counter of each lane. They are NULL if it is not intact, and on a standby, which cannot read it.
CREATE OR REPLACE FUNCTION our.lanes() RETURNS TABLE (tick_ms integer, tick bigint, counter bigint)
    LANGUAGE plpgsql VOLATILE ROWS 4 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    seal bigint;
    drawn bigint;
BEGIN
    FOREACH tick_ms IN ARRAY our.ticks() LOOP
        IF NOT pg_is_in_recovery() THEN
            seal := pg_sequence_last_value(our.seal(tick_ms));
            drawn := our.distance_in(our.present_stamp(), seal, pg_sequence_last_value(our.lane(tick_ms)));
        END IF;
        tick := CASE WHEN our.is_intact(drawn) THEN our.tick_of(seal) END;
        counter := CASE WHEN tick IS NOT NULL THEN drawn / our.stride() END;
        RETURN NEXT;
    END LOOP;
END
$$;

-- The start of the latest tick in any lane.
CREATE OR REPLACE FUNCTION our.highest_ms() RETURNS bigint LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp
    RETURN (SELECT max(tick * tick_ms) FROM our.lanes());
