-- Issuing snowflakes. Why none repeats:
--
-- 1. An ID is a position that nextval() drew from a lane, and nextval() never gives two sessions the same.
-- 2. Only the holder of the lock sets a lane, and only to a tick after the lane's. So a tick is opened once.
-- 3. It then seals that tick. A draw counts only if the seal, read before it, names its tick. Wasted draws
--    may carry the counter into the next tick, but nobody has sealed that.
-- 4. A seal also names this run of this database, so the lanes that a dump brings along count for nothing.
-- 5. A tick is opened only below the fence, which is in the WAL. A crash or a promotion empties the lanes,
--    and the next call starts them at the fence.
-- 6. While the fence is not flushed, a call makes sure that its transaction has an ID: the commit flushes it.
--
-- A seal has 32 bits of tick and run, one that says "not flushed", and 31 of shard.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_mark(drawn bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN ((drawn >> 21) # @extschema@._snowflake_run_stamp()) << 32;
COMMENT ON FUNCTION @extschema@._snowflake_mark IS
    'internal: the upper half of the seal of a position''s tick';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_is_sealed(seal bigint, drawn bigint) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN (seal # (drawn << 11)) >> 32 = (@extschema@._snowflake_run_stamp() << 32) >> 32;
COMMENT ON FUNCTION @extschema@._snowflake_is_sealed IS
    'internal: whether a seal has the mark of a position''s tick';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_new_seal(drawn bigint, shard bigint) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN @extschema@._snowflake_mark(drawn) | shard | CASE WHEN @extschema@._snowflake_is_fence_flushed() THEN 0
        ELSE 2147483648 END;
COMMENT ON FUNCTION @extschema@._snowflake_new_seal IS
    'internal: the seal of a tick that has just been opened';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_counts(seal bigint, drawn bigint, started_ms bigint,
    spec @extschema@._snowflake_spec)
    RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN @extschema@._snowflake_is_sealed(seal, drawn)
        AND (drawn & 2097151) >> least((spec).sequence_bits, 20) = 0
        AND @extschema@._snowflake_tick(drawn) >= started_ms / (spec).tick_ms;
COMMENT ON FUNCTION @extschema@._snowflake_counts IS
    'internal: whether a draw is sealed, fits the layout, and is no older than the call';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_needs_no_flush(seal bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN seal & 2147483648 = 0 OR pg_current_xact_id_if_assigned() IS NOT NULL;
COMMENT ON FUNCTION @extschema@._snowflake_needs_no_flush IS
    'internal: whether the fence is flushed, or will be by this transaction''s commit';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_cannot_issue(ticks bigint, shard bigint, spec @extschema@._snowflake_spec)
    RETURNS bigint LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
DECLARE
    layout CONSTANT text := @extschema@._snowflake_spelling(spec);
    max_shard CONSTANT bigint := @extschema@._snowflake_ones(spec.shard_bits);
BEGIN
    IF shard > max_shard THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('this database''s shard %s does not fit layout %s', shard, layout),
            HINT = @extschema@._snowflake_set_shard_hint(format('an unused number from 0 to %s', max_shard),
                least(max_shard, 1)::integer);
    ELSIF ticks < 0 THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('the epoch of layout %s is in the future', layout),
            DETAIL = format('It begins at %s.', @extschema@._snowflake_at(spec.epoch_ms)),
            HINT = 'Check the clock, and give epoch_ms in milliseconds since 1970.';
    END IF;
    RAISE sequence_generator_limit_exceeded USING MESSAGE = format('layout %s has run out of time', layout),
        DETAIL = format('It ends at %s.', least(@extschema@._snowflake_end(spec), @extschema@._snowflake_at(1::bigint << 43))),
        HINT = 'Check the clock. If it is right, move the column to a layout that lasts longer, with snowflake_adopt().';
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_cannot_issue IS
    'internal: says why a layout cannot hold the next ID';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_id(ticks bigint, shard bigint, drawn bigint, spec @extschema@._snowflake_spec)
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN (ticks >> (spec).time_bits) | (shard >> (spec).shard_bits) = 0
        THEN @extschema@._snowflake_pack(ticks, shard, drawn & 2097151, spec)
        ELSE @extschema@._snowflake_cannot_issue(ticks, shard, spec) END;
COMMENT ON FUNCTION @extschema@._snowflake_id IS
    'internal: an ID, if its time and shard fit';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_drawn_id(seal bigint, drawn bigint, spec @extschema@._snowflake_spec)
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN @extschema@._snowflake_id(@extschema@._snowflake_tick(drawn) - (spec).epoch_ms / (spec).tick_ms, seal & 2147483647,
        drawn, spec);
COMMENT ON FUNCTION @extschema@._snowflake_drawn_id IS
    'internal: the ID of a draw that counts';

-- pg_sleep() goes by the clock, so a step back would lengthen it. The short waits of the presets are counted instead.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_wait(ms bigint)
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    until CONSTANT timestamptz := clock_timestamp() + ms * interval '1 ms';
BEGIN
    IF ms > 10 THEN
        PERFORM pg_sleep(ms / 1000.0);
    ELSE
        FOR attempt IN 1..20000 * ms LOOP
            EXIT WHEN clock_timestamp() >= until;
        END LOOP;
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_wait IS
    'internal: waits for a tick';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_cover(start_ms bigint, spec @extschema@._snowflake_spec) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- When IDs run far ahead, a short margin keeps a series of crashes from pushing them further.
    wanted_ms CONSTANT bigint := greatest(@extschema@._snowflake_now() + 1000, start_ms + 250);
BEGIN
    -- What is checked is what is written: the clock may jump between two readings.
    PERFORM @extschema@._snowflake_require(false, '55000'::text, detail, hint)
    FROM @extschema@._snowflake_jump_fault(@extschema@._snowflake_fence(), wanted_ms) WHERE detail IS NOT NULL;
    IF start_ms >= 1::bigint << 43 THEN
        PERFORM @extschema@._snowflake_cannot_issue(0::bigint, 0::bigint, spec);
    END IF;
    PERFORM @extschema@._snowflake_raise_fence(wanted_ms);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_cover IS
    'internal: moves the fence past a tick that is to be opened';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_next_locked(spec @extschema@._snowflake_spec, started_ms bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    lane CONSTANT regclass := @extschema@._snowflake_lane(spec.tick_ms);
    seal_cell CONSTANT regclass := @extschema@._snowflake_seal(spec.tick_ms);
    seal bigint;
    drawn bigint;
    fence bigint;
    tick bigint;
    waited_for bigint;
    wait_ms bigint;
    locked boolean;
BEGIN
    LOOP
        BEGIN
            -- An assignment is much faster than PERFORM.
            locked := @extschema@._snowflake_lock() IS NULL;
            wait_ms := 0;
            seal := pg_sequence_last_value(seal_cell);
            drawn := nextval(lane);
            IF @extschema@._snowflake_counts(seal, drawn, started_ms, spec) IS NOT TRUE THEN
                seal := coalesce(@extschema@._snowflake_own_shard(pg_sequence_last_value('@extschema@._snowflake_home_shard')),
                    @extschema@._snowflake_no_shard());
                fence := @extschema@._snowflake_fence();
                IF NOT @extschema@._snowflake_is_own_fence(fence) THEN
                    PERFORM @extschema@._snowflake_heed_fence();
                    drawn := nextval(lane);
                END IF;
                started_ms := @extschema@._snowflake_now();
                tick := greatest(started_ms / spec.tick_ms, @extschema@._snowflake_tick(drawn) + 1);
                -- From 500 ms ahead of the clock on, a tick has to take as long as it stands for.
                IF tick * spec.tick_ms > started_ms + 500 AND tick IS DISTINCT FROM waited_for THEN
                    wait_ms := least(spec.tick_ms, tick * spec.tick_ms - started_ms - 500);
                    RAISE SQLSTATE 'SF000';
                END IF;
                IF tick * spec.tick_ms >= fence THEN
                    PERFORM @extschema@._snowflake_cover(tick * spec.tick_ms, spec);
                END IF;
                drawn := setval(lane, @extschema@._snowflake_position(tick, 0));
                seal := setval(seal_cell, @extschema@._snowflake_new_seal(drawn, seal));
            END IF;
            IF NOT @extschema@._snowflake_needs_no_flush(seal) THEN
                IF @extschema@._snowflake_is_fence_flushed() THEN
                    seal := setval(seal_cell, seal & ~2147483648);
                ELSE
                    fence := setval('@extschema@.snowflake_fence', @extschema@._snowflake_fence());
                END IF;
            END IF;
            RAISE SQLSTATE 'SF000';
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            EXIT WHEN wait_ms = 0;
        END;
        PERFORM @extschema@._snowflake_wait(wait_ms);
        waited_for := tick;
    END LOOP;
    RETURN @extschema@._snowflake_drawn_id(seal, drawn, spec);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_next_locked IS
    'internal: the next ID, in a new tick if need be';

-- SET search_path would slow each call by a third. So the body has no operator, and no name that a path could change.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_next(spec @extschema@._snowflake_spec) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    started_ms bigint := @extschema@._snowflake_now();
    seal bigint := pg_catalog.pg_sequence_last_value(@extschema@._snowflake_seal(spec.tick_ms));
    drawn bigint := pg_catalog.nextval(@extschema@._snowflake_lane(spec.tick_ms));
BEGIN
    RETURN CASE WHEN @extschema@._snowflake_counts(seal, drawn, started_ms, spec) AND @extschema@._snowflake_needs_no_flush(seal)
        THEN @extschema@._snowflake_drawn_id(seal, drawn, spec) ELSE @extschema@._snowflake_next_locked(spec, started_ms) END;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_next IS
    'internal: the next ID, without the lock if the open tick has room';
