-- The public calls, and a short way for the default layout.
--
-- PL/pgSQL prepares each expression anew in every transaction, at a cost for each operator. For a one-row
-- insert that outweighs the work. So here the layout is worked in, and the common turn of a tick is spelled out.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_twitter_id(seal bigint, drawn bigint) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN @extschema@._snowflake_is_sealed(seal, drawn) AND @extschema@._snowflake_needs_no_flush(seal)
        -- The counter fits 12 bits, the shard 10, and the time 41.
        AND drawn & (2097151 - 4095)::bigint = 0 AND seal & (2147483647 - 1023)::bigint = 0
        AND drawn BETWEEN @extschema@._snowflake_position(1288834974657, 0)
            AND @extschema@._snowflake_position(1288834974657 + (1::bigint << 41), 0) - 1
        -- The tick has not ended.
        AND clock_timestamp() < @extschema@._snowflake_at(@extschema@._snowflake_tick(0::bigint) + 1)
            + interval '1 ms' * (drawn >> 21)
    THEN (((drawn >> 21) - (@extschema@._snowflake_position(1288834974657, 0) >> 21)) << 22)
        | ((seal & 1023::bigint) << 12) | (drawn & 4095::bigint) END;
COMMENT ON FUNCTION @extschema@._snowflake_twitter_id IS
    'internal: the ID of a draw in the default layout, or NULL if it does not count';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_may_open(now_ms bigint, seal bigint, drawn bigint, fence bigint)
    RETURNS boolean LANGUAGE sql VOLATILE
    RETURN @extschema@._snowflake_is_sealed(seal, drawn) AND now_ms > @extschema@._snowflake_tick(drawn)
        AND now_ms < fence AND @extschema@._snowflake_is_own_fence(fence);
COMMENT ON FUNCTION @extschema@._snowflake_may_open IS
    'internal: whether the present millisecond can follow the open one, with no more to do';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_next_twitter() RETURNS bigint LANGUAGE plpgsql VOLATILE SECURITY DEFINER AS $$
DECLARE
    seal bigint := pg_catalog.pg_sequence_last_value(@extschema@._snowflake_seal(1));
    drawn bigint := pg_catalog.nextval(@extschema@._snowflake_lane(1));
    id bigint := @extschema@._snowflake_twitter_id(seal, drawn);
    now_ms bigint;
    fence bigint;
BEGIN
    IF id IS NOT NULL THEN
        RETURN id;
    END IF;
    BEGIN
        seal := CASE WHEN @extschema@._snowflake_lock() IS NOT NULL
            THEN pg_catalog.pg_sequence_last_value(@extschema@._snowflake_seal(1)) END;
        drawn := pg_catalog.nextval(@extschema@._snowflake_lane(1));
        now_ms := @extschema@._snowflake_now();
        fence := @extschema@._snowflake_fence();
        IF @extschema@._snowflake_may_open(now_ms, seal, drawn, fence) THEN
            drawn := pg_catalog.setval(@extschema@._snowflake_lane(1), @extschema@._snowflake_position(now_ms, 0));
            seal := pg_catalog.setval(@extschema@._snowflake_seal(1),
                @extschema@._snowflake_new_seal(drawn, pg_catalog.int8and(seal, 2147483647::bigint)));
        END IF;
        RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN SQLSTATE 'SF000' OR lock_not_available THEN
        NULL;
    END;
    RETURN coalesce(@extschema@._snowflake_twitter_id(seal, drawn),
        @extschema@._snowflake_next_locked(@extschema@._snowflake_preset('twitter'::pg_catalog.text),
            @extschema@._snowflake_now()));
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_next_twitter IS
    'internal: _snowflake_next() for the default layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN layout::text = 'twitter' THEN @extschema@._snowflake_next_twitter()
        ELSE @extschema@._snowflake_next(@extschema@._snowflake_spec_of(layout)) END;
COMMENT ON FUNCTION @extschema@.snowflake_nextval IS
    'the next ID of this database''s shard';

CREATE OR REPLACE FUNCTION @extschema@.gen_snowflake(layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN layout::text = 'twitter' THEN @extschema@._snowflake_next_twitter()
        ELSE @extschema@._snowflake_next(@extschema@._snowflake_spec_of(layout)) END;
COMMENT ON FUNCTION @extschema@.gen_snowflake IS
    'snowflake_nextval(), under a name that ORMs do not take for a sequence';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextvals(count integer, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS SETOF bigint LANGUAGE sql VOLATILE STRICT
BEGIN ATOMIC
    SELECT @extschema@._snowflake_require(count >= 0, '22023'::text, format('count %s is negative', count),
        'Ask for zero or more IDs.'::text);
    -- In the select list, a series is made as it is read, so a LIMIT ends it.
    SELECT CASE WHEN layout::text = 'twitter' THEN @extschema@._snowflake_next_twitter()
        ELSE @extschema@._snowflake_next(spec) END
    FROM (SELECT spec, generate_series(1, count) FROM @extschema@._snowflake_spec_of(layout) AS spec) AS wanted;
END;
COMMENT ON FUNCTION @extschema@.snowflake_nextvals IS
    'that many IDs, in increasing order';
