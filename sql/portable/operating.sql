-- Giving the database its shard, and the repairs of the clock. Like setval(), none is undone by a rollback.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_set_shard(shard_id integer) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._snowflake_require(shard_id >= 0, '22023'::text,
        format('%s is not a shard', coalesce(shard_id::text, 'null')),
        'Give a number from 0 up that no other database uses. The default layout has room for 0 to 1023.'::text);
    PERFORM @extschema@._snowflake_lock();
    PERFORM @extschema@._snowflake_close_ticks();
    PERFORM setval('@extschema@._snowflake_home_shard', (@extschema@._snowflake_home() << 32) | shard_id);
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_set_shard IS
    'gives this database its shard';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(id bigint, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    spec CONSTANT @extschema@._snowflake_spec := @extschema@._snowflake_spec_of(layout);
    id_ms CONSTANT bigint := @extschema@._snowflake_ms_of(id, spec);
BEGIN
    PERFORM @extschema@._snowflake_require(detail IS NULL, '22023'::text,
        format('cannot advance to %s: it is more than %s ahead', @extschema@._snowflake_at(id_ms),
            @extschema@._snowflake_max_clock_jump()),
        'Check that the layout is the one that made the ID.'::text)
    FROM @extschema@._snowflake_fence_fault(id_ms + spec.tick_ms);
    PERFORM @extschema@._snowflake_lock();
    PERFORM @extschema@._snowflake_heed_fence();
    PERFORM @extschema@._snowflake_cover(0::bigint, spec);
    PERFORM @extschema@._snowflake_raise_floor(id_ms + spec.tick_ms, 0::bigint);
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_advance IS
    'makes every later ID of this database sort after this one';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_accept_clock() RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._snowflake_lock();
    PERFORM @extschema@._snowflake_heed_fence();
    PERFORM @extschema@._snowflake_raise_fence(@extschema@._snowflake_now());
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_accept_clock IS
    'accepts a forward jump of the clock';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_reset_clock() RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._snowflake_lock();
    PERFORM @extschema@._snowflake_close_ticks();
    PERFORM setval('@extschema@._snowflake_own_fence', 0, false);
    -- This leaves room for what a right clock may have issued, so a needless reset repeats nothing.
    PERFORM setval('@extschema@.snowflake_fence', least(@extschema@._snowflake_fence(), @extschema@._snowflake_now() + 2000));
    PERFORM setval(@extschema@._snowflake_lane(tick_ms),
        @extschema@._snowflake_last_before(@extschema@._snowflake_fence(), tick_ms))
    FROM unnest(@extschema@._snowflake_ticks()) AS tick_ms;
    PERFORM @extschema@._snowflake_heed_fence();
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_reset_clock IS
    'takes the clock as right after it was wrongly ahead; IDs from that span may repeat';
