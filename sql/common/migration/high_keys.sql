-- Existing keys that lie above the next ID.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_highest_key(key @extschema@._snowflake_column) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    highest bigint;
BEGIN
    EXECUTE (SELECT format('SELECT max(%I) FROM %s', attname, attrelid::regclass)
        FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number)) INTO highest;
    RETURN highest;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_highest_key(@extschema@._snowflake_column)
    IS 'internal: the highest value of a column; fails rather than let row security hide it';

-- Another generator may run a little ahead of the clock, which is worth waiting for.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_reachable_id(layout @extschema@.snowflake_layout) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT
    RETURN (SELECT @extschema@.snowflake_min_id(clock_timestamp() + (clock_behind_ms + 2000) * interval '1 ms', layout)
        FROM @extschema@.snowflake_status);
COMMENT ON FUNCTION @extschema@._snowflake_reachable_id(@extschema@.snowflake_layout)
    IS 'internal: an ID that the generator will pass within a few seconds';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_high_key_cure(id bigint, layout @extschema@.snowflake_layout) RETURNS text
    LANGUAGE sql VOLATILE STRICT
    RETURN CASE
        WHEN id < @extschema@.snowflake_min_id(now() + @extschema@._snowflake_max_clock_jump(), layout)
        THEN format('As %s, first run: SELECT %s.snowflake_advance(%s, %L);',
            @extschema@._snowflake_admin(), '@extschema@', id, layout)
        ELSE concat('Pass the layout that made the existing keys, or another whose IDs are higher', (
            SELECT ', such as ' || string_agg(quote_literal(preset.name), ' or ') FROM @extschema@.snowflake_layouts preset
            WHERE shards > 1 AND id < @extschema@._snowflake_reachable_id(preset.layout)), '.')
    END;
COMMENT ON FUNCTION @extschema@._snowflake_high_key_cure(bigint, @extschema@.snowflake_layout)
    IS 'internal: what to do about a key above the next ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_assert_after(id bigint, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    next_id bigint := @extschema@.snowflake_nextval(layout);
BEGIN
    FOR attempt IN 1..60 LOOP
        EXIT WHEN (id >= next_id AND id < @extschema@._snowflake_reachable_id(layout)) IS NOT TRUE;
        PERFORM pg_sleep(0.05);
        next_id := @extschema@.snowflake_nextval(layout);
    END LOOP;
    IF id >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('existing key %s lies above the next ID of layout %s, %s', id, layout, next_id),
            HINT = @extschema@._snowflake_high_key_cure(id, layout);
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_assert_after(bigint, @extschema@.snowflake_layout)
    IS 'fails unless this server can issue IDs, and they sort after this one';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_assert_key(tbl regclass, col name, layout @extschema@.snowflake_layout)
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    highest CONSTANT bigint := @extschema@._snowflake_ask(format(
        'SELECT %1$s._snowflake_highest_key(%1$s._snowflake_key(%2$s::regclass, %3$L::name))::text', '@extschema@', tbl::oid, col));
    hint text;
BEGIN
    PERFORM @extschema@.snowflake_assert_after(highest, layout);
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('cannot adopt %s.%I: %s', tbl, col, SQLERRM), HINT = hint;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_assert_key(regclass, name, @extschema@.snowflake_layout)
    IS 'internal: a step of a plan, which fails unless new IDs sort after every committed key of a column';
