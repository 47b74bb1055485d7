-- Issuing snowflakes. state.sql says what each sequence holds. Why no ID repeats:
--
-- 1. An ID is the tick of a seal, and a draw from its lane. nextval() never gives two sessions the same draw.
-- 2. Only the holder of the lock opens a tick, and only one after the seal's. So a tick is opened once.
-- 3. A tick's draws start at an origin, which is a hash of its seal and of this run, and rise by a large stride.
--    A draw counts only if it is in step with the seal that was read before it, and with the shard.
-- 4. So a lane is out of step once anything else has set it or its seal: a tool, a restore, a crash, an earlier
--    run, a cancel between the two writes. Then no draw counts, and the holder of the lock starts it at the fence.
-- 5. A tick is opened only below the fence, which is in the WAL. So is our signed note of it. A fence that differs
--    from that is obeyed if higher, and put right if lower. If the note is lost too, the lanes start 5 s past fence and clock,
--    and past the stored keys.
-- 6. While the fence is not known to be flushed, a call makes sure that its transaction's commit flushes it.
-- 7. The shard lies in the catalog, so no sequence can change it. A transaction that changes it holds the lock until it ends.
--
-- Rules 4 and 5 cannot notice values that we did write, if they are put back: a lane's within its tick, or a lane's
-- together with its seal's, or the fence's together with its note's. The manual has this as its first limit.

-- Rule 1: the next draw from a lane.
CREATE OR REPLACE FUNCTION core.draw(seal bigint, tick_ms integer) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN core.distance_in(core.run_stamp(), seal, nextval(core.lane(tick_ms)));

-- Rule 3: whether a draw is in step, fits the layout, and is no older than the call.
CREATE OR REPLACE FUNCTION core.counts(seal bigint, drawn bigint, started_ms bigint, spec core.spec)
    RETURNS boolean LANGUAGE sql STABLE
    RETURN core.is_in_step(drawn, (spec).sequence_bits) AND core.tick_of(seal) >= started_ms / (spec).tick_ms;

-- Says why a layout cannot hold the next ID.
CREATE OR REPLACE FUNCTION core.cannot_issue(ticks bigint, shard bigint, spec core.spec)
    RETURNS bigint LANGUAGE plpgsql VOLATILE @path@ SET timezone = 'UTC' AS $$
DECLARE
    layout CONSTANT text := core.spelling(spec);
    max_shard CONSTANT bigint := core.ones(spec.shard_bits);
    wider core.spec := spec;
BEGIN
    wider.time_bits := 63 - spec.shard_bits - spec.sequence_bits;
    IF shard > max_shard THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('this database''s shard %s does not fit layout %s', shard, layout),
            HINT = core.set_shard_hint(format('an unused number from 0 to %s', max_shard),
                least(max_shard, 1)::integer);
    ELSIF ticks < core.timeless_ticks(spec) THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('the first ID of layout %s is in the future', layout),
            DETAIL = format('It has IDs from %s on.', core.at(spec.epoch_ms + core.timeless_ticks(spec) * spec.tick_ms)),
            HINT = 'Check the clock, and give the layout a fixed epoch that lies in the past.';
    END IF;
    RAISE sequence_generator_limit_exceeded USING MESSAGE = format('layout %s has run out of time', layout),
        DETAIL = format('It ends at %s.', least(core.end(spec), core.at(1::bigint << 43))),
        HINT = 'Check the clock first. ' || CASE
            WHEN wider.time_bits > spec.time_bits AND core.end_ms(spec) < 1::bigint << 43
            THEN format('Move its columns to a wider layout that sorts above it: pass %L to snowflake_adopt().', core.spelling(wider))
            ELSE 'No bigint key can follow its last, so move to a new key column, such as one with uuid_v7(): '
                'see "When a layout ends" in docs/operations.md.' END;
END
$$;

-- An ID, if its time and shard fit.
CREATE OR REPLACE FUNCTION core.id(ticks bigint, shard bigint, drawn bigint, spec core.spec)
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN (ticks >> (spec).time_bits) | (shard >> (spec).shard_bits) = 0 AND ticks >= core.timeless_ticks(spec)
        THEN core.pack(ticks, shard, drawn / core.stride(), spec)
        ELSE core.cannot_issue(ticks, shard, spec) END;

-- The ID of a draw that counts.
CREATE OR REPLACE FUNCTION core.drawn_id(seal bigint, drawn bigint, spec core.spec)
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN core.id(core.tick_of(seal) - (spec).epoch_ms / (spec).tick_ms, drawn % core.stride(), drawn, spec);

-- Rule 5: moves the fence past a tick that is to be opened.
CREATE OR REPLACE FUNCTION core.cover(start_ms bigint, spec core.spec) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    -- When IDs run far ahead, a short margin keeps a series of crashes from pushing them further.
    wanted_ms CONSTANT bigint := greatest(core.now() + 1000, start_ms + 250);
BEGIN
    -- What is checked is what is written: the clock may jump between two readings.
    PERFORM core.require(false, '55000'::text, detail, hint)
    FROM core.jump_fault(core.fence(), wanted_ms) WHERE detail IS NOT NULL;
    IF start_ms >= 1::bigint << 43 THEN
        PERFORM core.cannot_issue(1::bigint << 43, 0::bigint, spec);
    END IF;
    PERFORM core.raise_fence(wanted_ms);
END
$$;

-- How early a tick is opened once callers meet at the lock. It lasts that much longer, so they seldom meet again.
-- To go on in a tick that has ended would do as much, but an ID's time would then lie before its call.
CREATE OR REPLACE FUNCTION core.head_start_ms() RETURNS integer LANGUAGE sql IMMUTABLE @path@ RETURN 25;

-- Whether a seal's tick was opened early.
CREATE OR REPLACE FUNCTION core.is_early(seal bigint) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN seal & 2::bigint <> 0::bigint;

-- Whether the last tick was opened early, has only just ended, and had two draws for each millisecond of that.
CREATE OR REPLACE FUNCTION core.is_still_crowded(seal bigint, drawn bigint, now_ms bigint, spec core.spec)
    RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN core.is_early(seal) AND now_ms < (core.tick_of(seal) + 1) * (spec).tick_ms + core.head_start_ms()
        AND (drawn - core.first_draw(drawn, core.tick_of(seal), (spec).sequence_bits)) / core.stride()
            NOT BETWEEN 0 AND 2 * core.head_start_ms() - 1;

-- Puts the state right, or says why not. It counts its calls, so that a tool that never stops cannot hold a caller for ever.
CREATE OR REPLACE FUNCTION core.repair(repairs integer) RETURNS integer
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    PERFORM core.lock();
    PERFORM core.refresh_identity();
    PERFORM core.no_shard();
    PERFORM core.require(repairs < 100, '55000'::text, 'the sequences of snowflake_id keep changing'::text,
        'Stop what is setting them, and try again in a new session.'::text);
    -- Rule 5.
    IF core.noted_fence() IS NULL AND EXISTS (SELECT FROM core.lanes() WHERE tick IS NULL) AND core.has_tools() THEN
        PERFORM tool.heal_lost_fence();
    END IF;
    PERFORM core.heed_fence();
    RETURN repairs + 1;
END
$$;

-- The next ID, in a new tick if need be.
CREATE OR REPLACE FUNCTION core.next_locked(spec core.spec, started_ms bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT @path@ SET lock_timeout = 0 AS $$
DECLARE
    stamp bigint := core.run_stamp();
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
            IF NOT core.try_lock() THEN
                is_crowded := true;
                PERFORM core.lock();
            END IF;
            wait_ms := 0;
            LOOP
                seal := pg_sequence_last_value(core.seal(spec.tick_ms));
                drawn := core.distance_in(stamp, seal, nextval(core.lane(spec.tick_ms)));
                IF core.counts(seal, drawn, started_ms, spec) THEN
                    RAISE SQLSTATE 'SF000';
                END IF;
                fence := core.fence();
                -- Rules 4 and 5.
                EXIT WHEN core.is_intact(drawn) AND core.is_own_fence(fence) AND core.shard() IS NOT NULL;
                repairs := core.repair(repairs);
                stamp := core.present_stamp();
            END LOOP;

            now_ms := core.now();
            is_crowded := is_crowded OR core.is_still_crowded(seal, drawn, now_ms, spec);
            -- Rule 2.
            tick := greatest((now_ms + is_crowded::integer * core.head_start_ms()) / spec.tick_ms, core.tick_of(seal) + 1);
            -- From 500 ms ahead of the clock on, a tick has to take as long as it stands for.
            IF tick * spec.tick_ms > now_ms + 500 AND tick IS DISTINCT FROM waited_for THEN
                wait_ms := least(spec.tick_ms, tick * spec.tick_ms - now_ms - 500);
                RAISE SQLSTATE 'SF000';
            END IF;
            -- Rule 5.
            IF tick * spec.tick_ms >= fence THEN
                PERFORM core.cover(tick * spec.tick_ms, spec);
                fence := core.fence();
            ELSIF NOT core.is_settled(fence) AND core.is_fence_flushed() THEN
                PERFORM setval('core.own_fence', core.note(fence, true));
            END IF;

            -- A tick that follows a full one starts at 0, so that the sustained rate is the layout's.
            drawn := CASE WHEN tick = core.tick_of(seal) + 1 AND drawn >= core.stride() << spec.sequence_bits
                THEN drawn % core.stride() ELSE core.first_draw(drawn, tick, spec.sequence_bits) END;
            seal := (tick << 2) | (is_crowded::integer << 1) | (core.is_settled(fence) IS NOT TRUE)::integer;
            -- An assignment is much faster than PERFORM.
            seal := CASE WHEN setval(core.lane(spec.tick_ms), core.origin_in(stamp, seal) + drawn) IS NOT NULL
                THEN setval(core.seal(spec.tick_ms), seal) END;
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
    -- Rule 6.
    RETURN CASE WHEN core.needs_no_flush(seal) THEN core.drawn_id(seal, drawn, spec) END;
END
$$;

-- The next ID, without the lock if the open tick has room.
-- SET search_path would slow each call by a third. So the body has no operator, and no name that a path could change.
CREATE OR REPLACE FUNCTION core.next(spec core.spec) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    started_ms bigint := core.now();
    seal bigint := pg_catalog.pg_sequence_last_value(core.seal(spec.tick_ms));
    drawn bigint := core.draw(seal, spec.tick_ms);
BEGIN
    RETURN CASE WHEN core.counts(seal, drawn, started_ms, spec) AND core.needs_no_flush(seal)
        THEN core.drawn_id(seal, drawn, spec) ELSE core.next_locked(spec, started_ms) END;
END
$$;
