-- The generator's state. Only a sequence can be changed outside a transaction, so each value is one.
-- generator.sql has the argument that they serve.

DO $$
DECLARE
    -- With such a step, a stray nextval() makes a value invalid, where a step of 1 would make it wrong.
    cell CONSTANT text := 'INCREMENT 4611686018427387904 MINVALUE -9223372036854775808';
    tick_ms integer;
BEGIN
    IF to_regclass('@extschema@.snowflake_fence') IS NULL THEN
        CREATE SEQUENCE @extschema@.snowflake_fence AS bigint MINVALUE 0;
        EXECUTE 'CREATE SEQUENCE @extschema@._snowflake_home_shard ' || cell;
        EXECUTE 'CREATE UNLOGGED SEQUENCE @extschema@._snowflake_own_fence ' || cell;
        EXECUTE 'CREATE UNLOGGED SEQUENCE @extschema@._snowflake_fence_lsn ' || cell;
        FOREACH tick_ms IN ARRAY ARRAY[1, 10, 100, 1000] LOOP
            EXECUTE 'CREATE UNLOGGED SEQUENCE @extschema@._snowflake_lane_' || tick_ms || ' MINVALUE -9223372036854775808';
            EXECUTE 'CREATE UNLOGGED SEQUENCE @extschema@._snowflake_seal_' || tick_ms || ' ' || cell;
        END LOOP;
    END IF;
END
$$;
COMMENT ON SEQUENCE @extschema@.snowflake_fence
    IS 'a Unix time in milliseconds that no snowflake of this database has reached; do not alter it';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_ticks() RETURNS integer[] LANGUAGE sql IMMUTABLE
    RETURN ARRAY[1, 10, 100, 1000];
COMMENT ON FUNCTION @extschema@._snowflake_ticks IS
    'internal: the lengths of a tick, each of which has a lane';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_lane(tick_ms integer) RETURNS regclass LANGUAGE sql IMMUTABLE
    RETURN CASE tick_ms WHEN 1 THEN '@extschema@._snowflake_lane_1'::regclass WHEN 10 THEN '@extschema@._snowflake_lane_10'
        WHEN 100 THEN '@extschema@._snowflake_lane_100' WHEN 1000 THEN '@extschema@._snowflake_lane_1000' END;
COMMENT ON FUNCTION @extschema@._snowflake_lane IS
    'internal: the sequence that holds the last position drawn';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_seal(tick_ms integer) RETURNS regclass LANGUAGE sql IMMUTABLE
    RETURN CASE tick_ms WHEN 1 THEN '@extschema@._snowflake_seal_1'::regclass WHEN 10 THEN '@extschema@._snowflake_seal_10'
        WHEN 100 THEN '@extschema@._snowflake_seal_100' WHEN 1000 THEN '@extschema@._snowflake_seal_1000' END;
COMMENT ON FUNCTION @extschema@._snowflake_seal IS
    'internal: the sequence that says which tick of a lane is open, and for which shard';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_sequences() RETURNS TABLE (sequence regclass, is_logged boolean)
    LANGUAGE sql IMMUTABLE ROWS 12
BEGIN ATOMIC
    VALUES ('@extschema@.snowflake_fence'::regclass, true), ('@extschema@._snowflake_home_shard', true),
        ('@extschema@._snowflake_own_fence', false), ('@extschema@._snowflake_fence_lsn', false)
    UNION ALL
    SELECT unnest(ARRAY[@extschema@._snowflake_lane(tick_ms), @extschema@._snowflake_seal(tick_ms)]), false
    FROM unnest(@extschema@._snowflake_ticks()) AS tick_ms;
END;
COMMENT ON FUNCTION @extschema@._snowflake_sequences IS
    'internal: the sequences that the generator trusts';

-- These two are not immutable, but are constant for a session. So called, they cost a plan one call.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_home()
    RETURNS bigint LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT hashtextextended(concat_ws('/', system_identifier, d.oid, to_regclass('@extschema@.snowflake_fence')::oid), 0) >> 32
    FROM pg_control_system(), pg_database d WHERE datname = current_database();
$$;
COMMENT ON FUNCTION @extschema@._snowflake_home IS
    'internal: 32 bits that a standby shares, and a restored or copied database does not';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_run_stamp()
    RETURNS bigint LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT hashtextextended(extract(epoch FROM pg_postmaster_start_time())::text, @extschema@._snowflake_home());
$$;
COMMENT ON FUNCTION @extschema@._snowflake_run_stamp IS
    'internal: 64 bits that are new in each copy and at each start of the server';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_own_shard(stored bigint) RETURNS integer LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN stored >> 32 = @extschema@._snowflake_home() THEN stored & 2147483647 END;
COMMENT ON FUNCTION @extschema@._snowflake_own_shard IS
    'internal: the shard in a value of _snowflake_home_shard, if it was given to this database';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_is_own_fence(fence bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN (pg_sequence_last_value('@extschema@._snowflake_own_fence') # @extschema@._snowflake_run_stamp() = fence) IS TRUE;
COMMENT ON FUNCTION @extschema@._snowflake_is_own_fence IS
    'internal: whether the lanes of this run know of every ID below a fence';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_stored_fence() RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT last_value FROM @extschema@.snowflake_fence);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_stored_fence IS
    'internal: the fence, read slowly';

-- The quick way gives NULL after setval(..., false) and after RESTART.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_fence() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN coalesce(pg_sequence_last_value('@extschema@.snowflake_fence'), @extschema@._snowflake_stored_fence());
COMMENT ON FUNCTION @extschema@._snowflake_fence IS
    'internal: the fence';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_now() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN @extschema@._snowflake_now_us() / 1000;
COMMENT ON FUNCTION @extschema@._snowflake_now IS
    'internal: the clock, in Unix milliseconds';

-- A position is a Unix tick of 43 bits and a counter of 21. It is offset to be negative, as lastval()
-- may show one, and nobody should take that for a key.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_position(tick bigint, counter integer) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN ((tick - (1::bigint << 42)) << 21) | counter;
COMMENT ON FUNCTION @extschema@._snowflake_position IS
    'internal: a value for a lane';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_tick(drawn bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN (drawn >> 21) + (1::bigint << 42);
COMMENT ON FUNCTION @extschema@._snowflake_tick IS
    'internal: the tick of a position';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_last_before(ms bigint, tick_ms integer) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN @extschema@._snowflake_position(greatest(ms - 1, 0) / tick_ms, 1 << 20);
COMMENT ON FUNCTION @extschema@._snowflake_last_before IS
    'internal: the position that has used up every tick that starts before a time';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_highest_ms() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN (SELECT max(@extschema@._snowflake_tick(pg_sequence_last_value(@extschema@._snowflake_lane(tick_ms))) * tick_ms)
        FROM unnest(@extschema@._snowflake_ticks()) AS tick_ms);
COMMENT ON FUNCTION @extschema@._snowflake_highest_ms IS
    'internal: the start of the latest tick in any lane';
