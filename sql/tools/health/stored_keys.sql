-- Stored keys that the generator has yet to pass: the check, and its cure.

-- The columns that a trigger fills with IDs.
CREATE OR REPLACE FUNCTION tool.triggered_columns() RETURNS TABLE (tbl regclass, number smallint, col name, layout api.snowflake_layout)
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT oid::regclass, number, col, layout FROM pg_class, tool.trigger_assignments(oid), tool.written_layouts(statement) AS layout
    WHERE oid IN (SELECT tgrelid FROM pg_trigger WHERE NOT tgisinternal) AND NOT pg_is_other_temp_schema(relnamespace);
$$;

-- The recent keys of the snowflake columns, and the columns that could not be read. Catching up waits
-- for locks, scans tables of any size, and also names those that its caller cannot see. The nodes of a
-- cluster then pass their keys at once.
CREATE OR REPLACE FUNCTION tool.stored_keys(waits_for_locks boolean)
    RETURNS TABLE (place text, layout api.snowflake_layout, highest bigint, is_ahead boolean, passed_over text)
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    WITH key_column AS MATERIALIZED (
        SELECT * FROM (SELECT tbl, number, col, layout FROM tool.key_columns() UNION ALL SELECT * FROM tool.triggered_columns()) AS filled
        WHERE (waits_for_locks OR tool.can_see(tbl)) AND NOT tool.is_citus_table(tbl)
    )
    SELECT format('%s.%I', found.relation::regclass, col), layout, highest, is_ahead, passed_over
    FROM key_column, tool.recent_keys(tbl, number, layout, now(), waits_for_locks) AS found
    UNION
    SELECT format('%s.%I', tbl, col), NULL, NULL, false, 'its layout is not a constant'
    FROM key_column WHERE layout IS NULL
    UNION
    SELECT format('%s.%I', tbl, col), NULL, NULL, false, 'only a view has the default'
    FROM key_column JOIN pg_rewrite r ON (ev_class, rulename) = (tbl, '_RETURN') WHERE NOT EXISTS (
        SELECT FROM pg_depend JOIN tool.key_columns() AS base ON (refobjid, refobjsubid) = (base.tbl::oid, base.number)
        WHERE (classid, objid) = ('pg_rewrite'::regclass, r.oid))
    UNION
    SELECT found_in, NULL, ahead, ahead IS NOT NULL, unread FROM tool.cluster_keys(waits_for_locks);
$$;

-- What would let the columns be read that were passed over for these reasons; NULL if nothing is amiss.
CREATE OR REPLACE FUNCTION tool.cure_for_unread(reasons text[]) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT string_agg(DISTINCT CASE reason
        WHEN 'no right to read it' THEN format('Grant %I SELECT on the key, and USAGE on its schema.', current_user)
        WHEN 'row security' THEN 'Use a role that has BYPASSRLS.'
        WHEN 'it took too long' THEN 'Try again once every node answers.'
        WHEN 'a part of it was on no node that answered' THEN 'Try again once every node answers.'
        WHEN 'locked' THEN 'Try again once the lock is gone.'
        WHEN 'too large to read without an index' THEN 'Create a btree index that begins with the key.'
        WHEN 'its layout is not a constant' THEN 'Give the default a constant layout, or an IMMUTABLE function that only returns one.'
        WHEN 'only a view has the default' THEN 'Give the table under the view the same default.'
        WHEN 'only its owner can safely plan a query on it' THEN 'Use the role that owns the table.'
        ELSE 'After a switch-over or a restore, find the highest ID in it yourself, and give that to snowflake_advance().'
    END, ' ')
    FROM unnest(reasons) AS reason WHERE reason <> 'only the coordinator reads it';
$$;

-- The row of the check stored_keys.
CREATE OR REPLACE FUNCTION tool.stored_keys_check(OUT status text, OUT detail text, OUT hint text)
    LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    ahead text;
    unread text;
BEGIN
    SELECT tool.listing('Keys of this server''s shards lie above the next ID',
            array_agg(format('%s holds %s', place, highest) ORDER BY place) FILTER (WHERE is_ahead)),
        tool.listing('Passed over',
            array_agg(format('%s (%s)', place, passed_over) ORDER BY place) FILTER (WHERE passed_over IS NOT NULL)),
        tool.cure_for_unread(array_agg(passed_over))
    INTO ahead, unread, hint FROM tool.stored_keys(false);
    status := CASE WHEN ahead IS NOT NULL THEN 'critical' WHEN hint IS NOT NULL THEN 'warning' ELSE 'ok' END;
    detail := concat_ws(' ', coalesce(ahead, 'No key that was read lies above the next ID.'), unread);
    IF ahead IS NOT NULL THEN
        hint := format('Inserts may hit duplicate keys. As %s, run: SELECT %s.snowflake_catch_up();', core.admin(), '@extschema@');
    END IF;
END
$$;

-- Keys from before now need no search: a fence past this moment covers them all, in any layout.
CREATE OR REPLACE FUNCTION tool.pass_the_present() RETURNS void
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT api.snowflake_advance(greatest(api.snowflake_min_id(now(), layout) - 1, 0), layout)
    FROM CAST('mastodon' AS api.snowflake_layout) AS layout;
$$;

-- Advances past a stored key, or says where the key lies that cannot be passed.
CREATE OR REPLACE FUNCTION tool.pass_key(place text, key bigint, layout api.snowflake_layout) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    PERFORM api.snowflake_advance(key, layout);
EXCEPTION WHEN invalid_parameter_value THEN
    RAISE invalid_parameter_value USING MESSAGE = format('%s holds %s: %s', place, key, SQLERRM),
        HINT = 'Check the clock, and that the layout in the column''s default is the one that made this key.';
END
$$;

-- Advances past every stored key, or names those that it cannot read.
CREATE OR REPLACE FUNCTION tool.catch_up() RETURNS void
    LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    key record;
    unread text[] := '{}';
    reasons text[] := '{}';
BEGIN
    -- Without its shard, the server would find none of its keys. This also waits for a lease.
    PERFORM tool.require(status <> 'critical', '55000', detail, hint) FROM core.server_checks() WHERE check_name = 'shard';
    PERFORM tool.pass_the_present();
    FOR key IN SELECT * FROM tool.stored_keys(true) ORDER BY place LOOP
        IF key.passed_over IS NOT NULL THEN
            unread := unread || format('%s (%s)', key.place, key.passed_over);
            reasons := reasons || key.passed_over;
        ELSE
            PERFORM tool.pass_key(key.place, key.highest, key.layout);
        END IF;
    END LOOP;
    PERFORM tool.require(unread = '{}', '55000', tool.listing('caught up with all keys but these, which cannot be read', unread),
        coalesce(tool.cure_for_unread(reasons), 'Call it on the coordinator.'));
END
$$;
