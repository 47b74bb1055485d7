-- The public calls, and a short way for the default layout.
--
-- PL/pgSQL prepares each expression anew in every transaction, at a cost for each operator. For a one-row
-- insert that outweighs the work. So here the layout is worked in, and the common turn of a tick is spelled out.

-- Rules 3 and 6: the ID of a draw in the default layout, or NULL if it does not count.
CREATE OR REPLACE FUNCTION core.twitter_id(seal bigint, drawn bigint) RETURNS bigint LANGUAGE sql VOLATILE
    -- The counter fits 12 bits, the shard 10, and the time 41, past its first 16,384 ticks, which hold none.
    RETURN CASE WHEN core.is_in_step(drawn, 12) AND core.shard() < 1024
        AND seal BETWEEN (1288834974657 + 16384) << 2 AND ((1288834974657 + (1::bigint << 41)) << 2) - 1
        -- The tick has not ended.
        AND clock_timestamp() < core.at(1::bigint) + interval '1 ms' * core.tick_of(seal)
        AND core.needs_no_flush(seal)
    THEN ((core.tick_of(seal) - 1288834974657) << 22) | (core.remainder() << 12) | (drawn / core.stride()) END;

-- Rules 2, 4 and 5: whether the present millisecond can follow the open one, with no more to do.
CREATE OR REPLACE FUNCTION core.may_open(now_ms bigint, seal bigint, drawn bigint, fence bigint)
    RETURNS boolean LANGUAGE sql VOLATILE
    RETURN core.shard() IS NOT NULL AND core.is_intact(drawn) AND NOT core.is_early(seal)
        AND now_ms > core.tick_of(seal) AND now_ms < fence AND core.is_settled(fence);

-- core.next() for the default layout.
CREATE OR REPLACE FUNCTION core.next_twitter() RETURNS bigint LANGUAGE plpgsql VOLATILE SECURITY DEFINER AS $$
DECLARE
    seal bigint := pg_catalog.pg_sequence_last_value(core.seal(1));
    drawn bigint := core.draw(seal, 1);
    id bigint := core.twitter_id(seal, drawn);
    now_ms bigint;
    fence bigint;
BEGIN
    IF id IS NOT NULL THEN
        RETURN id;
    END IF;
    BEGIN
        -- As core.try_lock() does, but with no block of its own.
        fence := core.right_to_lock();
        LOCK api.snowflake_layouts IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
        seal := pg_catalog.pg_sequence_last_value(core.seal(1));
        drawn := core.draw(seal, 1);
        now_ms := core.now();
        fence := core.fence();
        IF core.may_open(now_ms, seal, drawn, fence) THEN
            seal := pg_catalog.int8shl(now_ms, 2);
            drawn := core.first_draw(drawn, now_ms, 12);
            seal := CASE WHEN pg_catalog.setval(core.lane(1), pg_catalog.int8pl(core.origin(seal), drawn)) IS NOT NULL
                THEN pg_catalog.setval(core.seal(1), seal) END;
        END IF;
        RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN SQLSTATE 'SF000' OR lock_not_available THEN
        NULL;
    END;
    RETURN coalesce(core.twitter_id(seal, drawn), core.next_locked(core.preset('twitter'::pg_catalog.text), core.now()));
END
$$;

CREATE OR REPLACE FUNCTION api.snowflake_nextval(layout api.snowflake_layout DEFAULT 'twitter')
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN layout::text = 'twitter' THEN core.next_twitter()
        ELSE core.next(core.spec_of(layout)) END;
COMMENT ON FUNCTION api.snowflake_nextval IS 'the next ID of this database''s shard';

CREATE OR REPLACE FUNCTION api.gen_snowflake(layout api.snowflake_layout DEFAULT 'twitter')
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN layout::text = 'twitter' THEN core.next_twitter()
        ELSE core.next(core.spec_of(layout)) END;
COMMENT ON FUNCTION api.gen_snowflake IS 'snowflake_nextval(), under a name that ORMs do not take for a sequence';

CREATE OR REPLACE FUNCTION api.snowflake_nextvals(count integer, layout api.snowflake_layout DEFAULT 'twitter')
    RETURNS SETOF bigint LANGUAGE sql VOLATILE STRICT
BEGIN ATOMIC
    SELECT core.require(count >= 0, '22023'::text, format('count %s is negative', count),
        'Ask for zero or more IDs.'::text);
    -- In the select list, a series is made as it is read, so a LIMIT ends it.
    SELECT CASE WHEN layout::text = 'twitter' THEN core.next_twitter()
        ELSE core.next(spec) END
    FROM (SELECT spec, generate_series(1, count) FROM core.spec_of(layout) AS spec) AS wanted;
END;
COMMENT ON FUNCTION api.snowflake_nextvals(integer, api.snowflake_layout) IS 'that many IDs, in increasing order';
