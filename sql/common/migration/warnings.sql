-- Migration, part 3: what it cannot fix, and keys that lie too high.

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
        WHEN id < @extschema@.snowflake_min_id(now() + current_setting('snowflake_id.max_clock_jump')::interval, layout)
        THEN format('As a superuser, first run: SELECT %s.snowflake_advance(%s, %L);', '@extschema@', id, layout)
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

CREATE OR REPLACE FUNCTION @extschema@._snowflake_sequence_users(sequence oid) RETURNS SETOF @extschema@._snowflake_column
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON (classid, objid) = ('pg_attrdef'::regclass, d.oid)
    WHERE (refclassid, refobjid) = ('pg_class'::regclass, sequence);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_sequence_users(oid) IS 'internal: the columns whose defaults use a sequence';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_owned_sequences(key @extschema@._snowflake_column)
    RETURNS TABLE (sequence regclass, is_identity boolean, is_shared boolean) LANGUAGE sql STABLE STRICT
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT objid::regclass, deptype = 'i', EXISTS (
        SELECT * FROM @extschema@._snowflake_sequence_users(objid) EXCEPT SELECT * FROM @extschema@._snowflake_family(key))
    FROM pg_depend JOIN pg_sequence ON (classid, objid) = ('pg_class'::regclass, seqrelid)
    WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, key.relation, key.number);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_owned_sequences(@extschema@._snowflake_column)
    IS 'internal: the sequences that a column owns, and whether other tables use them';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_key_warnings(key @extschema@._snowflake_column) RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH linked AS MATERIALIZED (
        SELECT attrelid, attnum, attname FROM @extschema@._snowflake_linked(key)
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    ), family AS MATERIALIZED (
        SELECT * FROM @extschema@._snowflake_family(key)
    ), likely_name (name) AS (
        SELECT lower(attname) FROM linked
        UNION
        SELECT lower(stem || glue || attname)
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid, unnest(ARRAY['_', '']) AS glue, unnest(ARRAY[
            relname::text, regexp_replace(relname, 's$', ''), regexp_replace(relname, 'es$', ''), regexp_replace(relname, 'ies$', 'y')
        ]) AS stem
        WHERE (attrelid, attnum) = (key.relation, key.number)
    )
    SELECT nullif(concat_ws(E'\n',
        @extschema@._snowflake_listing(
            'These narrow columns have no foreign key and stay as they are; widen any that hold this key'::text, ARRAY(
            SELECT format('%s.%I', attrelid::regclass, attname)
            FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
            WHERE lower(attname) IN (SELECT name FROM likely_name) AND NOT attisdropped AND attinhcount = 0
                AND relkind IN ('r', 'p', 'f') AND c.oid >= 16384 AND attidentity = ''
                AND @extschema@._snowflake_base_type(atttypid)::text IN ('smallint', 'integer')
                AND (attrelid, attnum) NOT IN (SELECT l.attrelid, l.attnum FROM linked l)
                AND NOT EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND conrelid = attrelid AND attnum = ANY (conkey))
                AND NOT EXISTS (SELECT FROM pg_attrdef
                    WHERE (adrelid, adnum) = (attrelid, attnum) AND starts_with(pg_get_expr(adbin, adrelid), 'nextval('))
            ORDER BY 1)),
        @extschema@._snowflake_listing('These columns go on using the old sequence'::text, ARRAY(
            SELECT DISTINCT format('%s.%I', attrelid::regclass, attname)
            FROM pg_attrdef d JOIN pg_depend ON (classid, objid, refclassid) = ('pg_attrdef'::regclass, d.oid, 'pg_class'::regclass)
            JOIN pg_sequence ON seqrelid = refobjid, @extschema@._snowflake_sequence_users(seqrelid) AS other
            JOIN pg_attribute ON (attrelid, attnum) = (other.relation, other.number)
            WHERE (adrelid, adnum) = (key.relation, key.number) AND (attrelid, attnum) NOT IN (SELECT * FROM family)
            ORDER BY 1)),
        @extschema@._snowflake_listing('These checks must let 19-digit keys pass'::text, ARRAY(
            SELECT format('%I on %s', conname, conrelid::regclass)
            FROM pg_constraint JOIN linked ON conrelid = attrelid AND attnum = ANY (conkey)
            WHERE contype = 'c' AND conislocal ORDER BY 1)),
        @extschema@._snowflake_listing(
            'These tables are partitioned by the key, and need partitions for the new IDs'::text, ARRAY(
            SELECT partrelid::regclass::text
            FROM pg_partitioned_table JOIN linked ON partrelid = attrelid AND attnum = ANY (partattrs)
            WHERE partstrat <> 'h' ORDER BY 1))
    ), '');
$$;
COMMENT ON FUNCTION @extschema@._snowflake_key_warnings(@extschema@._snowflake_column)
    IS 'internal: what a key''s new values may break';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_widening_warnings(columns @extschema@._snowflake_column[]) RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH widened AS MATERIALIZED (
        SELECT attrelid, relname, attname, atttypid FROM unnest(columns)
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number) JOIN pg_class c ON c.oid = attrelid
    )
    SELECT concat_ws(E'\n',
        'Widen the field in the application too. With a 32-bit model field, such as Django''s AutoField, '
            || 'lookups of new keys silently find nothing.',
        @extschema@._snowflake_listing(
            'These functions take or return the old type, and fail if given a new key'::text, ARRAY(
            SELECT p.oid::regprocedure::text FROM pg_proc p
            WHERE p.oid >= 16384
                AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))
                AND EXISTS (SELECT FROM widened JOIN pg_type t ON t.oid = atttypid
                    WHERE ARRAY[t.oid, t.typarray] && (coalesce(proallargtypes, proargtypes::oid[]) || prorettype))
            -- Those that name a widened table come first.
            ORDER BY EXISTS (SELECT FROM widened WHERE strpos(lower(prosrc), lower(relname)) > 0) DESC, 1)),
        @extschema@._snowflake_listing('Widen the columns first on the subscribers of these publications'::text, ARRAY(
            SELECT DISTINCT quote_ident(pubname) FROM pg_publication_tables
            WHERE format('%I.%I', schemaname, tablename) IN (SELECT attrelid::regclass::text FROM widened) ORDER BY 1)));
$$;
COMMENT ON FUNCTION @extschema@._snowflake_widening_warnings(@extschema@._snowflake_column[])
    IS 'internal: what widening columns may break';
