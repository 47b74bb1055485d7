-- Issuing snowflakes. state.sql says what each sequence holds. Why no ID repeats:
--
-- 1. An ID is the tick of a seal, and a draw from its lane. nextval() never gives two sessions the same draw.
-- 2. Only the holder of the lock opens a tick, and only one after the seal's. So a tick is opened once.
-- 3. A tick's draws start at an origin, which is a hash of its seal and of this run, and rise by a large stride.
--    A draw counts only if it is in step with the seal that was read before it, and with the shard.
-- 4. So a lane is out of step once anything else has set it or its seal: a tool, a restore, a crash, an earlier
--    run, a cancel between the two writes. Then no draw counts, and the holder of the lock starts it at the fence.
-- 5. A tick is opened only below the fence, which is in the WAL. So is our signed note of it. A fence that differs
--    from that is obeyed if higher, and put right if lower. If the note is lost too, the lanes start 5 s past fence and clock.
-- 6. While the fence is not known to be flushed, a call makes sure that its transaction's commit flushes it.
-- 7. The shard lies in the catalog, so no sequence can change it. A transaction that changes it holds the lock until it ends.
--
-- Rules 4 and 5 cannot notice values that we did write, if they are put back: a lane's within its tick, or a lane's
-- together with its seal's, or the fence's together with its note's. The manual has this as its first limit.

-- The next draw from a lane.
CREATE OR REPLACE FUNCTION our.draw(seal bigint, tick_ms integer) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN our.distance_in(our.run_stamp(), seal, nextval(our.lane(tick_ms)));

-- Whether a draw is in step, fits the layout, and is no older than the call.
CREATE OR REPLACE FUNCTION our.counts(seal bigint, drawn bigint, started_ms bigint, spec our.spec)
    RETURNS boolean LANGUAGE sql STABLE
    RETURN our.is_in_step(drawn, (spec).sequence_bits) AND our.tick_of(seal) >= started_ms / (spec).tick_ms;

-- Says why a layout cannot hold the next ID.
CREATE OR REPLACE FUNCTION our.cannot_issue(ticks bigint, shard bigint, spec our.spec)
    RETURNS bigint LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
DECLARE
    layout CONSTANT text := our.spelling(spec);
    max_shard CONSTANT bigint := our.ones(spec.shard_bits);
    wider our.spec := spec;
BEGIN
    wider.time_bits := 63 - spec.shard_bits - spec.sequence_bits;
    IF shard > max_shard THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('this database''s shard %s does not fit layout %s', shard, layout),
            HINT = our.set_shard_hint(format('an unused number from 0 to %s', max_shard),
                least(max_shard, 1)::integer);
    ELSIF ticks < our.timeless_ticks(spec) THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('the first ID of layout %s is in the future', layout),
            DETAIL = format('It has IDs from %s on.', our.at(spec.epoch_ms + our.timeless_ticks(spec) * spec.tick_ms)),
            HINT = 'Check the clock, and give the layout a fixed epoch that lies in the past.';
    END IF;
    RAISE sequence_generator_limit_exceeded USING MESSAGE = format('layout %s has run out of time', layout),
        DETAIL = format('It ends at %s.', least(our.end(spec), our.at(1::bigint << 43))),
        HINT = 'Check the clock first. ' || CASE
            WHEN wider.time_bits > spec.time_bits AND our.end_ms(spec) < 1::bigint << 43
            THEN format('Move its columns to a wider layout that sorts above it: pass %L to snowflake_adopt().', our.spelling(wider))
            ELSE 'No bigint key can follow its last, so move to a new key column, such as one with uuid_v7(): '
                'see "When a layout ends" in docs/operations.md.' END;
END
$$;

-- An ID, if its time and shard fit.
CREATE OR REPLACE FUNCTION our.id(ticks bigint, shard bigint, drawn bigint, spec our.spec)
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN (ticks >> (spec).time_bits) | (shard >> (spec).shard_bits) = 0 AND ticks >= our.timeless_ticks(spec)
        THEN our.pack(ticks, shard, drawn / our.stride(), spec)
        ELSE our.cannot_issue(ticks, shard, spec) END;

-- The ID of a draw that counts.
CREATE OR REPLACE FUNCTION our.drawn_id(seal bigint, drawn bigint, spec our.spec)
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN our.id(our.tick_of(seal) - (spec).epoch_ms / (spec).tick_ms, drawn % our.stride(), drawn, spec);

-- Moves the fence past a tick that is to be opened.
CREATE OR REPLACE FUNCTION our.cover(start_ms bigint, spec our.spec) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- When IDs run far ahead, a short margin keeps a series of crashes from pushing them further.
    wanted_ms CONSTANT bigint := greatest(our.now() + 1000, start_ms + 250);
BEGIN
    -- What is checked is what is written: the clock may jump between two readings.
    PERFORM our.require(false, '55000'::text, detail, hint)
    FROM our.jump_fault(our.fence(), wanted_ms) WHERE detail IS NOT NULL;
    IF start_ms >= 1::bigint << 43 THEN
        PERFORM our.cannot_issue(1::bigint << 43, 0::bigint, spec);
    END IF;
    PERFORM our.raise_fence(wanted_ms);
END
$$;

-- How early a tick is opened once callers meet at the lock. It lasts that much longer, so they seldom meet again.
-- To go on in a tick that has ended would do as much, but an ID's time would then lie before its call.
CREATE OR REPLACE FUNCTION our.head_start_ms() RETURNS integer LANGUAGE sql IMMUTABLE RETURN 25;

-- Whether a seal's tick was opened early.
CREATE OR REPLACE FUNCTION our.is_early(seal bigint) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN seal & 2::bigint <> 0::bigint;

-- Whether the last tick was opened early, has only just ended, and had two draws for each millisecond of that.
CREATE OR REPLACE FUNCTION our.is_still_crowded(seal bigint, drawn bigint, now_ms bigint, spec our.spec)
    RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN our.is_early(seal) AND now_ms < (our.tick_of(seal) + 1) * (spec).tick_ms + our.head_start_ms()
        AND (drawn - our.first_draw(drawn, our.tick_of(seal), (spec).sequence_bits)) / our.stride()
            NOT BETWEEN 0 AND 2 * our.head_start_ms() - 1;

-- Puts the state right, or says why not. It counts its calls, so that a tool that never stops cannot hold a caller for ever.
CREATE OR REPLACE FUNCTION our.repair(repairs integer) RETURNS integer
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM our.lock();
    PERFORM our.refresh_identity();
    PERFORM our.no_shard() WHERE our.shard() IS NULL;
    PERFORM our.require(repairs < 100, '55000'::text, 'the sequences of snowflake_id keep changing'::text,
        'Stop what is setting them, and try again in a new session.'::text);
    PERFORM our.heed_fence();
    RETURN repairs + 1;
END
$$;

-- The next ID, in a new tick if need be.
CREATE OR REPLACE FUNCTION our.next_locked(spec our.spec, started_ms bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    stamp bigint := our.run_stamp();
    seal bigint;
    drawn bigint;
    fence bigint;
    now_ms bigint;
    tick bigint;
    is_crowded boolean := false;
    waited_for bigint;
    wait_ms bigint;
    wait_until timestamptz;
    repairs integer := 0;
BEGIN
    LOOP
        BEGIN
            IF NOT our.try_lock() THEN
                is_crowded := true;
                PERFORM our.lock();
            END IF;
            wait_ms := 0;
            LOOP
                seal := pg_sequence_last_value(our.seal(spec.tick_ms));
                drawn := our.distance_in(stamp, seal, nextval(our.lane(spec.tick_ms)));
                IF our.counts(seal, drawn, started_ms, spec) THEN
                    RAISE SQLSTATE 'SF000';
                END IF;
                fence := our.fence();
                EXIT WHEN our.is_intact(drawn) AND our.is_own_fence(fence) AND our.shard() IS NOT NULL;
                repairs := our.repair(repairs);
                stamp := our.present_stamp();
            END LOOP;

            now_ms := our.now();
            is_crowded := is_crowded OR our.is_still_crowded(seal, drawn, now_ms, spec);
            tick := greatest((now_ms + is_crowded::integer * our.head_start_ms()) / spec.tick_ms, our.tick_of(seal) + 1);
            -- From 500 ms ahead of the clock on, a tick has to take as long as it stands for.
            IF tick * spec.tick_ms > now_ms + 500 AND tick IS DISTINCT FROM waited_for THEN
                wait_ms := least(spec.tick_ms, tick * spec.tick_ms - now_ms - 500);
                RAISE SQLSTATE 'SF000';
            END IF;
            IF tick * spec.tick_ms >= fence THEN
                PERFORM our.cover(tick * spec.tick_ms, spec);
                fence := our.fence();
            ELSIF NOT our.is_settled(fence) AND our.is_fence_flushed() THEN
                PERFORM setval('our.own_fence', our.note(fence, true));
            END IF;

            -- A tick that follows a full one starts at 0, so that the sustained rate is the layout's.
            drawn := CASE WHEN tick = our.tick_of(seal) + 1 AND drawn >= our.stride() << spec.sequence_bits
                THEN drawn % our.stride() ELSE our.first_draw(drawn, tick, spec.sequence_bits) END;
            seal := (tick << 2) | (is_crowded::integer << 1) | (our.is_settled(fence) IS NOT TRUE)::integer;
            -- An assignment is much faster than PERFORM.
            seal := CASE WHEN setval(our.lane(spec.tick_ms), our.origin_in(stamp, seal) + drawn) IS NOT NULL
                THEN setval(our.seal(spec.tick_ms), seal) END;
            RAISE SQLSTATE 'SF000';
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            EXIT WHEN wait_ms = 0;
        END;
        -- pg_sleep() goes by the clock, so a step back would lengthen it. The short waits of the presets are counted instead.
        IF wait_ms > 10 THEN
            PERFORM pg_sleep(wait_ms / 1000.0);
        ELSE
            wait_until := clock_timestamp() + wait_ms * interval '1 ms';
            FOR turn IN 1..20000 * wait_ms LOOP
                EXIT WHEN clock_timestamp() >= wait_until;
            END LOOP;
        END IF;
        waited_for := tick;
    END LOOP;
    RETURN CASE WHEN our.needs_no_flush(seal) THEN our.drawn_id(seal, drawn, spec) END;
END
$$;

-- The next ID, without the lock if the open tick has room.
-- SET search_path would slow each call by a third. So the body has no operator, and no name that a path could change.
CREATE OR REPLACE FUNCTION our.next(spec our.spec) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    started_ms bigint := our.now();
    seal bigint := pg_catalog.pg_sequence_last_value(our.seal(spec.tick_ms));
    drawn bigint := our.draw(seal, spec.tick_ms);
BEGIN
    RETURN CASE WHEN our.counts(seal, drawn, started_ms, spec) AND our.needs_no_flush(seal)
        THEN our.drawn_id(seal, drawn, spec) ELSE our.next_locked(spec, started_ms) END;
END
$$;
