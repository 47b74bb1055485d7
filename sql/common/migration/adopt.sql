-- Migration, part 4: the plan, running it, and going back.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_steps(key @extschema@._snowflake_column, layout @extschema@.snowflake_layout)
    RETURNS TABLE (sql text, lock text, rewrites boolean, warning text)
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    exclusive CONSTANT text := 'ACCESS EXCLUSIVE';
    tbl CONSTANT regclass := key.relation;
    col CONSTANT name := (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number));
    layout_sql CONSTANT text := format('%L::%s.snowflake_layout', layout, '@extschema@');
    narrow CONSTANT @extschema@._snowflake_column[] := ARRAY(
        SELECT c FROM @extschema@._snowflake_linked(key) c JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE @extschema@._snowflake_base_type(atttypid)::text IN ('smallint', 'integer'));
    views CONSTANT oid[] := @extschema@._snowflake_views_on(narrow);
    needs_default CONSTANT boolean := EXISTS (
        SELECT FROM @extschema@._snowflake_family(key) WHERE NOT EXISTS (
            SELECT FROM @extschema@._snowflake_default_layouts(relation, number) AS used
            WHERE used OPERATOR(@extschema@.=) layout));
    obstacles text;
    highest bigint;
BEGIN
    IF narrow = '{}' AND NOT needs_default THEN
        RETURN;
    END IF;
    obstacles := @extschema@._snowflake_listing(format('cannot adopt %s.%I', tbl, col), ARRAY(
        SELECT @extschema@._snowflake_obstacles(narrow, views)
        UNION
        SELECT format('other tables use its identity sequence %s', sequence)
        FROM @extschema@._snowflake_family(key) member, @extschema@._snowflake_owned_sequences(member)
        WHERE is_identity AND is_shared
        ORDER BY 1));
    PERFORM @extschema@._snowflake_require(obstacles IS NULL, '0A000'::text, rtrim(obstacles, '.'),
        'Nothing was changed. Remove or widen these by hand, adopt the key, and then put them back.'::text);
    PERFORM @extschema@._snowflake_require_owner(touched) FROM (
        SELECT relation FROM unnest(narrow)
        UNION SELECT relation FROM @extschema@._snowflake_family(key)
        UNION SELECT relation FROM @extschema@._snowflake_attachments(narrow, views)
        UNION SELECT unnest(views)
    ) AS relations (touched);

    highest := @extschema@._snowflake_highest_key(key);
    RETURN QUERY SELECT
        format('SELECT %s.snowflake_assert_after(max(%I)::bigint, %s) FROM %s', '@extschema@', col, layout_sql, tbl),
        'ACCESS SHARE', false, nullif(concat_ws(E'\n',
            CASE WHEN highest >= @extschema@._snowflake_reachable_id(layout) THEN
                format('Existing key %s lies above the next ID, so this step will fail. %s',
                    highest, @extschema@._snowflake_high_key_cure(highest, layout))
            END,
            @extschema@._snowflake_key_warnings(key)), '');

    RETURN QUERY SELECT drop_sql, exclusive, false, NULL FROM @extschema@._snowflake_attachments(narrow, views);
    RETURN QUERY
        SELECT format('DROP %sVIEW %s', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, view::regclass), exclusive, false,
            CASE WHEN EXISTS (SELECT FROM aclexplode(relacl) WHERE grantor <> relowner)
                THEN 'Privileges on it that others granted will be granted again by its owner.' END
        FROM unnest(views) WITH ORDINALITY AS v (view, place) JOIN pg_class ON oid = view ORDER BY place DESC;

    -- Before PostgreSQL 17, a partition may have an identity of its own.
    RETURN QUERY
        SELECT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', relation::regclass, col), exclusive, false,
            CASE attidentity WHEN 'a' THEN 'The column will no longer refuse values that an INSERT supplies.' END
        FROM @extschema@._snowflake_family(key) member JOIN pg_attribute ON (attrelid, attnum) = (relation, number),
            @extschema@._snowflake_owned_sequences(member)
        WHERE is_identity ORDER BY relation;

    RETURN QUERY SELECT alter_sql || ' NO INHERIT', exclusive, false, NULL
        FROM @extschema@._snowflake_clashing_not_nulls(narrow) ORDER BY descendants DESC, 1;
    -- One statement, and so one rewrite, for each table; the key's own comes first.
    RETURN QUERY
        SELECT format('ALTER TABLE %s %s', relation::regclass,
                string_agg(format('ALTER COLUMN %I TYPE bigint', attname), ', ' ORDER BY attnum)), exclusive, true,
            CASE WHEN row_number() OVER (ORDER BY relation <> tbl, relation) = 1
                THEN @extschema@._snowflake_widening_warnings(narrow) END
        FROM unnest(narrow) JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE attinhcount = 0 GROUP BY relation ORDER BY relation <> tbl, relation;
    RETURN QUERY SELECT alter_sql || ' INHERIT', exclusive, false, NULL
        FROM @extschema@._snowflake_clashing_not_nulls(narrow) ORDER BY descendants, 1;

    IF needs_default THEN
        RETURN QUERY SELECT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s.snowflake_nextval(%s)',
            tbl, col, '@extschema@', layout_sql), exclusive, false, NULL;
        -- Or dropping this table would take the sequence from the others.
        RETURN QUERY SELECT format('ALTER SEQUENCE %s OWNED BY NONE', sequence), 'SHARE ROW EXCLUSIVE', false, NULL
            FROM @extschema@._snowflake_owned_sequences(key) WHERE is_shared;
    END IF;

    RETURN QUERY
        SELECT statement, exclusive, false, NULL FROM unnest(views) WITH ORDINALITY AS v (view, place),
            @extschema@._snowflake_view_sql(view) WITH ORDINALITY AS s (statement, part)
        ORDER BY place, part;
    RETURN QUERY SELECT unnest(create_sql), exclusive, false, NULL FROM @extschema@._snowflake_attachments(narrow, views);
    RETURN QUERY
        SELECT format('REFRESH MATERIALIZED VIEW %s', view::regclass), exclusive, true,
            'It will show the present data, not that of its last refresh.'
        FROM unnest(views) WITH ORDINALITY AS v (view, place) JOIN pg_class ON oid = view
        WHERE relkind = 'm' AND relispopulated ORDER BY place;
    -- A change of type discards the column's statistics.
    RETURN QUERY
        SELECT format('ANALYZE %s', relation::regclass), 'SHARE UPDATE EXCLUSIVE', false, NULL
        FROM unnest(narrow) JOIN pg_class ON oid = relation WHERE NOT relispartition GROUP BY relation ORDER BY relation;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_steps(@extschema@._snowflake_column, @extschema@.snowflake_layout)
    IS 'internal: the steps of a migration, in order';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_migration_plan(
    tbl regclass, col name, layout @extschema@.snowflake_layout DEFAULT 'twitter'
) RETURNS TABLE (step integer, sql text, lock text, rewrites boolean, warning text) LANGUAGE sql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT @extschema@._snowflake_require(layout IS NOT NULL, '22023'::text, 'layout must not be null'::text,
        'Pass a layout, or leave it out.'::text);
    SELECT s.ordinality::integer, s.sql || ';', s.lock, s.rewrites, s.warning
    FROM @extschema@._snowflake_steps(@extschema@._snowflake_key(tbl, col), layout) WITH ORDINALITY AS s
    ORDER BY 1;
$$;
COMMENT ON FUNCTION @extschema@.snowflake_migration_plan(regclass, name, @extschema@.snowflake_layout)
    IS 'the statements that turn a key into a snowflake key; changes nothing';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_adopt(tbl regclass, col name, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statements text[];
    warnings text[];
    reason text;
    detail text;
BEGIN
    PERFORM @extschema@._snowflake_key(tbl, col);
    -- Before planning, so that no key or view is added between the plan and its steps.
    EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl);
    SELECT array_agg(sql ORDER BY step), array_agg(warning ORDER BY step) INTO statements, warnings
    FROM @extschema@.snowflake_migration_plan(tbl, col, layout);
    IF statements IS NULL THEN
        RAISE NOTICE '%.% is a snowflake key already', tbl, quote_ident(col);
        RETURN;
    END IF;
    FOR step IN 1..cardinality(statements) LOOP
        RAISE NOTICE 'step % of %: %', step, cardinality(statements), split_part(statements[step], E'\n', 1);
        IF warnings[step] IS NOT NULL THEN
            RAISE WARNING '%', warnings[step];
        END IF;
        BEGIN
            EXECUTE statements[step];
        EXCEPTION WHEN syntax_error_or_access_rule_violation OR dependent_objects_still_exist OR feature_not_supported THEN
            -- Only PostgreSQL can tell that a definition does not work with bigint.
            GET STACKED DIAGNOSTICS reason = MESSAGE_TEXT, detail = PG_EXCEPTION_DETAIL;
            RAISE USING ERRCODE = SQLSTATE,
                MESSAGE = format('cannot adopt %s.%I: "%s" fails: %s', tbl, col, split_part(statements[step], E'\n', 1), reason),
                DETAIL = btrim(detail || ' Nothing was changed.'),
                HINT = 'Correct what it names and try again, or edit and run the output of snowflake_migration_plan().';
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_adopt(regclass, name, @extschema@.snowflake_layout)
    IS 'runs snowflake_migration_plan(), all or nothing';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revert(tbl regclass, col name)
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key CONSTANT @extschema@._snowflake_column := @extschema@._snowflake_key(tbl, col);
    key_name CONSTANT name := (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number));
    counter text;
    inserter oid;
BEGIN
    EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl);
    IF NOT EXISTS (SELECT FROM @extschema@._snowflake_default_layouts(key.relation, key.number)) THEN
        RAISE NOTICE '%.% is not a snowflake key', tbl, quote_ident(key_name);
        RETURN;
    END IF;
    -- Never a shared sequence: the other tables' columns may be too narrow for its new values.
    SELECT sequence INTO counter FROM @extschema@._snowflake_owned_sequences(key) WHERE NOT is_shared;
    IF counter IS NULL THEN
        counter := @extschema@._snowflake_name_beside(tbl::oid, format('_%s_seq', left(key_name, 12)));
        EXECUTE format('CREATE SEQUENCE %s', counter);
        EXECUTE format('ALTER SEQUENCE %s OWNER TO %s', counter, (SELECT relowner::regrole FROM pg_class WHERE oid = tbl));
    END IF;
    EXECUTE format('ALTER SEQUENCE %s AS bigint INCREMENT 1 NO MINVALUE NO MAXVALUE NO CYCLE START 1 RESTART %s OWNED BY %s.%I',
        counter, greatest(@extschema@._snowflake_highest_key(key), pg_sequence_last_value(counter::regclass), 0) + 1,
        tbl, key_name);
    EXECUTE format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT nextval(%L)', tbl, key_name, counter);
    -- A snowflake default needs no grant, but a sequence does.
    FOR inserter IN
        SELECT DISTINCT grantee FROM @extschema@._snowflake_family(key) JOIN pg_class c ON c.oid = relation
        JOIN pg_attribute ON attrelid = relation, aclexplode(relacl || attacl) WHERE privilege_type = 'INSERT'
    LOOP
        EXECUTE format('GRANT USAGE ON SEQUENCE %s TO %s', counter, @extschema@._snowflake_role_sql(inserter));
    END LOOP;
    RAISE NOTICE '%.% now takes its values from %', tbl, quote_ident(key_name), counter;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_revert(regclass, name)
    IS 'goes back to a sequence, which continues above the highest key';
