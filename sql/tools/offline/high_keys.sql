-- Existing keys that new IDs cannot follow: they lie above the next ID, or were made in another layout.

-- The highest value of a column; fails rather than let row security hide it.
CREATE OR REPLACE FUNCTION tool.highest_key(key record.column) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT SET row_security = off @reader@ AS $$
#variable_conflict use_column
DECLARE
    highest bigint;
BEGIN
    IF tool.is_citus_table(key.relation) THEN
        PERFORM tool.use_one_connection();
    END IF;
    EXECUTE (SELECT format('SELECT max(%I) FROM %s', attname, attrelid::regclass)
        FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number)) INTO highest;
    RETURN highest;
END
$$;

-- An ID that the generator will pass within a few seconds.
-- Another generator may run a little ahead of the clock, which is worth waiting for.
CREATE OR REPLACE FUNCTION tool.reachable_id(layout api.snowflake_layout) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT api.snowflake_min_id(clock_timestamp() + (clock_behind_ms + 2000) * interval '1 ms', layout) FROM api.snowflake_status;
$$;

-- What to do about a key above the next ID.
CREATE OR REPLACE FUNCTION tool.high_key_cure(id bigint, layout api.snowflake_layout) RETURNS text
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT CASE
        WHEN id < api.snowflake_min_id(now() + core.max_clock_jump(), layout)
        THEN format('As %s, first run: SELECT %s(%s, %L);', core.admin(), 'api.snowflake_advance', id, layout)
        ELSE concat('If a layout made the existing keys, pass that one', (
            SELECT '; these have higher IDs: ' || string_agg(quote_literal(preset.name), ' or ') FROM api.snowflake_layouts preset
            WHERE shards > 1 AND id < tool.reachable_id(preset.layout)),
            '. Keys that have a node or anything else above their time fit no layout: add a new key column for those.')
    END;
$$;

-- Says so if a column's highest key is too high for a counter, yet no recent ID of this layout. It then
-- comes from a generator with another epoch, or from a table that has long been idle: only its owner knows.
CREATE OR REPLACE FUNCTION tool.epoch_doubt(key record.column, layout api.snowflake_layout, OUT doubt text, OUT cure text)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    recently CONSTANT timestamptz := now() - interval '30 days';
    highest bigint;
BEGIN
    IF tool.layout_of(key) IS NOT NULL OR tool.narrow(ARRAY[key]) <> '{}' THEN
        RETURN;
    END IF;
    highest := tool.highest_key(key);
    -- A Citus worker counts from its group number times 2^48.
    IF tool.is_citus_table(key.relation) AND highest % (1::bigint << 48) < 1::bigint << 36 THEN
        RETURN;
    END IF;
    IF highest > tool.counter_limit() AND highest < api.snowflake_min_id(recently, layout) THEN
        doubt := format('existing key %s is too high for a counter, and in layout %s it reads as made on %s',
            highest, layout, api.snowflake_time(highest, layout)::date);
        SELECT concat('Pass the layout that made the existing keys', '; they are recent in ' || string_agg(spelling, ' and in '),
            format('. If they hold no time, or are that old, pass %L.', layout))
        INTO cure FROM (
            SELECT quote_literal(preset.name), preset.layout FROM api.snowflake_layouts preset
            UNION ALL
            SELECT 'TSID''s, snowflake_layout(1577836800000)', api.snowflake_layout(1577836800000)
        ) AS known (spelling, candidate)
        WHERE highest BETWEEN api.snowflake_min_id(recently, candidate) AND api.snowflake_max_id(now() + '1 day', candidate)
            AND now() < (api.snowflake_layout_info(candidate)).ends_at;
    END IF;
END
$$;

-- Fails if a request names no layout, and the existing keys cast doubt on the usual one.
CREATE OR REPLACE FUNCTION tool.require_known_layouts(scope record.scope) RETURNS void
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT tool.require(doubt IS NULL, '55000', format('cannot adopt %s.%I: %s', attrelid::regclass, attname, doubt), cure)
    FROM unnest(CASE WHEN scope.layout IS NULL THEN scope.new_keys END) AS key
    JOIN pg_attribute ON (attrelid, attnum) = (key.relation, key.number),
        latest.epoch_doubt(key, tool.target_layout(key, scope.layout));
$$;

-- Says so if a column's stored keys, up to the highest, would read as other times in a new layout than they do now.
CREATE OR REPLACE FUNCTION tool.misreading(key record.column, highest bigint, layout api.snowflake_layout, OUT fault text, OUT cure text)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    former CONSTANT api.snowflake_layout := tool.layout_of(key);
    is_counter CONSTANT boolean := EXISTS (
        SELECT FROM tool.default_needs(key.relation, key.number) JOIN pg_sequence ON (refclassid, refobjid) = ('pg_class'::regclass, seqrelid)
        UNION ALL
        SELECT FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number) AND attidentity <> '');
BEGIN
    IF NOT tool.times_agree(former, layout) AND highest >= least(core.first_timed_id(former), core.first_timed_id(layout)) THEN
        fault := format('its keys have layout %s, and would read as other times in %s', former, layout);
        cure := 'Keep its layout, or move to a new key column. If its default names another layout than the one that made its keys, '
            'correct that with ALTER TABLE.';
    ELSIF former IS NULL AND highest BETWEEN core.first_timed_id(layout) AND tool.counter_limit() AND is_counter THEN
        fault := format('its sequence has reached %s, which in layout %s would read as made on %s',
            highest, layout, api.snowflake_time(least(highest, api.snowflake_max_id('infinity'::timestamptz, layout)), layout)::date);
        cure := CASE WHEN highest < 1::bigint << 36 THEN 'Choose a preset, or a layout with an earlier epoch and more bits below its time.'
            ELSE 'A delete by time would take the old rows, however new. If nothing will read the time of this key, '
                'set its default with ALTER TABLE.' END;
    END IF;
END
$$;

-- Fails if another server, by pgEdge's number for it, could issue the IDs of this one.
CREATE OR REPLACE FUNCTION tool.require_pgedge_node(scope record.scope) RETURNS void
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT tool.require(mismatch IS NULL, '55000', format('cannot %s: %s', scope.subject, mismatch),
        'Nothing was changed. Make them equal first: a server whose node is this shard would issue the same IDs.')
    FROM tool.pgedge_mismatch() AS mismatch WHERE scope.new_keys <> '{}';
$$;

-- The steps that check that new IDs will sort after the existing keys.
CREATE OR REPLACE FUNCTION tool.high_key_steps(keys record.column[], layout api.snowflake_layout, explains boolean)
    RETURNS TABLE (sql text, warning text) LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
DECLARE
    key record.column;
    target api.snowflake_layout;
    highest bigint;
BEGIN
    FOREACH key IN ARRAY keys LOOP
        target := tool.target_layout(key, layout);
        SELECT format('SELECT %s(%L::regclass, %L::name, %s)', 'tool.assert_key', attrelid::regclass, attname, tool.layout_sql(target))
        INTO sql FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number);
        highest := CASE WHEN explains THEN tool.highest_key(key) END;
        SELECT format('This step will fail: %s. %s', fault, cure) INTO warning FROM tool.misreading(key, highest, target) WHERE fault IS NOT NULL;
        IF FOUND THEN
            NULL;
        ELSIF highest >= tool.reachable_id(target) THEN
            warning := format('Existing key %s lies above the next ID, so this step will fail. %s',
                highest, tool.high_key_cure(highest, target));
        ELSIF highest > tool.counter_limit() THEN
            SELECT 'The ' || doubt || CASE WHEN layout IS NULL THEN ', so this plan will fail. ' || cure ELSE '.' END
            INTO warning FROM tool.epoch_doubt(key, target);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;

-- Fails unless this server can issue IDs, and they sort after this one.
CREATE OR REPLACE FUNCTION tool.assert_after(id bigint, layout api.snowflake_layout)
    RETURNS void LANGUAGE plpgsql VOLATILE @path@ AS $$
DECLARE
    next_id bigint := api.snowflake_nextval(layout);
BEGIN
    FOR attempt IN 1..60 LOOP
        EXIT WHEN (id >= next_id AND id < tool.reachable_id(layout)) IS NOT TRUE;
        PERFORM pg_sleep(0.05);
        next_id := api.snowflake_nextval(layout);
    END LOOP;
    IF id >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('existing key %s lies above the next ID of layout %s, %s', id, layout, next_id),
            HINT = tool.high_key_cure(id, layout);
    END IF;
END
$$;

-- A step of a plan, which fails unless the committed keys of a column keep their times, and new IDs sort after them.
CREATE OR REPLACE FUNCTION tool.assert_key(tbl regclass, col name, layout api.snowflake_layout)
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
DECLARE
    key CONSTANT record.column := latest.integer_column(tbl, col, false);
    highest CONSTANT bigint := latest.highest_key(key);
    hint text;
BEGIN
    PERFORM tool.require(fault IS NULL, '55000', fault, cure) FROM latest.misreading(key, highest, layout);
    PERFORM tool.assert_after(highest, layout);
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('cannot adopt %s.%I: %s', tbl, col, SQLERRM), HINT = hint;
END
$$;
