-- The online plan: the steps that are left, each one statement to be run in autocommit.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_online_scope(
    tbl regclass, col name, layout @extschema@.snowflake_layout, adopts boolean,
    OUT new_keys @extschema@._snowflake_column[], OUT replaced @extschema@._snowflake_column[],
    OUT adopted @extschema@._snowflake_column[],
    OUT linked @extschema@._snowflake_column[], OUT narrow @extschema@._snowflake_column[], OUT views oid[], OUT relations oid[]
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    subject CONSTANT text := @extschema@._snowflake_subject(ARRAY[tbl], ARRAY[col], adopts);
BEGIN
    SELECT s.new_keys, s.replaced, s.adopted, ARRAY(SELECT @extschema@._snowflake_linked(s.keys[1])), s.narrow, s.views, s.relations
    INTO new_keys, replaced, adopted, linked, narrow, views, relations
    FROM @extschema@._snowflake_scope(ARRAY[tbl], ARRAY[col], layout, adopts) AS s;
    PERFORM @extschema@._snowflake_refuse_obstacles(subject, narrow, views, replaced, adopted);
    PERFORM @extschema@._snowflake_refuse_online_obstacles(subject, linked, narrow, views);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_online_scope(regclass, name, @extschema@.snowflake_layout, boolean)
    IS 'internal: all that an online migration touches; fails if it cannot be done';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_online_warnings(narrow @extschema@._snowflake_column[]) RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat_ws(E'\n',
        format('This needs up to %s of extra disk, and more than that of WAL: '
                || 'every row gets a new version, and its indexes new entries.',
            pg_size_pretty((SELECT sum(pg_total_relation_size(relation))
                FROM (SELECT DISTINCT relation FROM unnest(narrow)) AS tables)
                + (SELECT coalesce(sum(pg_relation_size(index)), 0) FROM @extschema@._snowflake_indexes_on(narrow) AS index))),
        'Until the cut-over, SELECT *, NEW.* in triggers and COPY without a column list see extra columns '
        'named _snowflake_new_<n>. '
            || 'A prepared SELECT * fails once they are added.',
        @extschema@._snowflake_listing('These columns move to the end of their tables, '
                || 'which matters to INSERT and COPY without a column list',
            ARRAY(SELECT format('%s.%I', tbl, col) FROM @extschema@._snowflake_shadows(narrow))))
    WHERE narrow <> '{}';
$$;
COMMENT ON FUNCTION @extschema@._snowflake_online_warnings(@extschema@._snowflake_column[])
    IS 'internal: what the online way costs, and what applications will see of it';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_online_steps(
    tbl regclass, col name, layout @extschema@.snowflake_layout, adopts boolean, pause interval
) RETURNS TABLE (phase text, sql text, lock text) LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    brief CONSTANT text := 'ACCESS EXCLUSIVE, briefly';
    gentle CONSTANT text := 'SHARE UPDATE EXCLUSIVE';
    key_sql CONSTANT text := format('%L::regclass, %L::name', tbl, col);
    scope record := @extschema@._snowflake_online_scope(tbl, col, layout, adopts);
    copied CONSTANT regclass[] := ARRAY(SELECT relation FROM unnest(scope.narrow) GROUP BY 1
        ORDER BY relation <> tbl, relation::regclass::text);
    unprepared CONSTANT regclass[] := ARRAY(
        SELECT part FROM unnest(copied) AS part
        WHERE EXISTS (SELECT FROM @extschema@._snowflake_shadow_sql(@extschema@._snowflake_narrow_in(tbl, col, part))));
    finishing CONSTANT regclass[] := ARRAY(
        SELECT unnest(copied)
        UNION SELECT conrelid FROM @extschema@._snowflake_carried_constraints(scope.narrow)
        UNION SELECT relation FROM unnest(scope.linked)
            WHERE @extschema@._snowflake_state(relation) IS NOT NULL AND @extschema@._snowflake_shadowed(relation) = '{}'
        ORDER BY 1);
BEGIN
    RETURN QUERY SELECT 'add shadows', format('SELECT %s._snowflake_add_shadows(%s, %L::regclass)', '@extschema@', key_sql, part),
        brief
        FROM unnest(unprepared) AS part;
    RETURN QUERY SELECT 'copy',
        format('CALL %s._snowflake_copy(%s, %L::regclass, pause => %L::interval)', '@extschema@', key_sql, part, pause),
            @extschema@._snowflake_copy_lock(part) || ', for each batch'
        FROM unnest(copied) AS part WHERE part = ANY (unprepared) OR @extschema@._snowflake_copied_share(part::oid) < 1;
    RETURN QUERY SELECT 'index', @extschema@._snowflake_index_steps(scope.narrow), gentle;
    RETURN QUERY SELECT 'validate', format('SELECT %s._snowflake_prove_copy(%s, %L::regclass)', '@extschema@', key_sql, part),
        gentle
        FROM unnest(copied) AS part
        WHERE part IN (SELECT p.tbl FROM @extschema@._snowflake_proofs(scope.narrow) p WHERE is_valid IS NOT TRUE);
    RETURN QUERY SELECT 'cut over',
            format('SELECT %1$s._snowflake_cut_over(%2$s, %3$L::%1$s.snowflake_layout, %4$s)', '@extschema@', key_sql, layout,
                adopts::text), brief
        WHERE scope.narrow <> '{}'
            OR EXISTS (SELECT FROM @extschema@._snowflake_default_steps(scope.new_keys, scope.replaced, scope.adopted, scope.narrow,
                layout));
    RETURN QUERY SELECT 'clean up', statement, mode FROM unnest(finishing) AS part, LATERAL (VALUES
            (1, format('SELECT %s._snowflake_revalidate(%L::regclass)', '@extschema@', part), gentle),
            (2, format('ANALYZE %s', part), gentle),
            (3, format('SELECT %s._snowflake_finish(%L::regclass)', '@extschema@', part), brief)
        ) AS steps (place, statement, mode)
        WHERE place > 1 OR scope.narrow <> '{}' OR EXISTS (SELECT FROM @extschema@._snowflake_unvalidated(part::oid))
        ORDER BY place, part::text;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_online_steps(regclass, name, @extschema@.snowflake_layout, boolean, interval)
    IS 'internal: the steps of an online migration that are still to do';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_online_plan(
    tbl regclass, col name, layout @extschema@.snowflake_layout DEFAULT NULL, adopt boolean DEFAULT true, pause interval DEFAULT '0'
) RETURNS TABLE (step integer, phase text, sql text, lock text, warning text)
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    scope record;
    warnings text;
BEGIN
    PERFORM @extschema@._snowflake_require(adopt IS NOT NULL AND pause >= '0' AND isfinite(pause), '22023'::text,
        'adopt must not be null, and pause must be zero or more'::text,
            'Leave them out, or give true or false, and an interval.'::text);
    scope := @extschema@._snowflake_online_scope(tbl, col, layout, adopt);
    IF scope.relations <> '{}' THEN
        warnings := nullif(concat_ws(E'\n', @extschema@._snowflake_online_warnings(scope.narrow),
            -- Better now than after hours of copying.
            (SELECT string_agg('The cut-over will fail: ' || detail, E'\n') FROM @extschema@._snowflake_server_checks()
             WHERE adopt AND (status = 'critical' OR check_name = 'shard' AND status <> 'ok')),
            @extschema@._snowflake_warnings(ARRAY[tbl], ARRAY[col], layout, adopt)), '');
    END IF;
    RETURN QUERY SELECT s.ordinality::integer, s.phase, s.sql || ';', s.lock, CASE s.ordinality WHEN 1 THEN warnings END
        FROM @extschema@._snowflake_online_steps(tbl, col, layout, adopt, pause) WITH ORDINALITY AS s ORDER BY 1;
    -- \gexec would not show the column.
    IF FOUND AND warnings IS NOT NULL
        AND NOT EXISTS (SELECT FROM unnest(scope.narrow) WHERE @extschema@._snowflake_state(relation) IS NOT NULL) THEN
        RAISE WARNING '%', warnings;
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_online_plan(regclass, name, @extschema@.snowflake_layout, boolean, interval)
    IS 'the steps that are left to widen and adopt a key with no downtime; run each in autocommit';
