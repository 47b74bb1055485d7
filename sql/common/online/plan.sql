-- The online plan: the steps that are left, each one statement to be run in autocommit.

-- What the online way costs, and what it cannot keep.
CREATE OR REPLACE FUNCTION our.online_warnings(request our.request) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @inner@ AS $$
DECLARE
    swap CONSTANT our.swap := our.swap_of(request);
    tables CONSTANT oid[] := ARRAY(SELECT part FROM our.copied_tables((swap.scope).narrow));
    filled CONSTANT oid[] := ARRAY(
        SELECT oid FROM pg_class WHERE oid = ANY (our.among(swap.objects, 'pg_class'::regclass)) AND relkind = 'm' AND relispopulated);
BEGIN
    -- A wider key adds up to 8 bytes to a row and to each entry of an index. A table with no key needs 32 more.
    RETURN QUERY
        SELECT format(
            'This needs about %s of extra disk until the cut-over, and as much WAL. The log adds 100 bytes for each row that changes.',
            pg_size_pretty(sum(pg_total_relation_size(oid) + greatest(reltuples, 0)::bigint
                * (8 + 8 * (SELECT count(*) FROM pg_index WHERE indrelid = c.oid) + 32 * (our.row_key(oid) = '{ctid}')::integer))))
        FROM pg_class c WHERE oid = ANY (tables || filled) HAVING tables <> '{}';
    RETURN NEXT our.listing('These will show the present data, not that of their last refresh'::text, filled::regclass[]::text[]);
    RETURN NEXT our.listing('These are refreshed while the cut-over holds its locks'::text, ARRAY(
        SELECT view::regclass::text FROM unnest(filled) AS view WHERE view <> ALL (our.twinned_views(tables, swap.objects))));
    -- Better now than after hours of copying.
    RETURN QUERY SELECT 'The cut-over will fail: ' || detail FROM our.server_checks()
        WHERE request.adopts AND (status = 'critical' OR check_name = 'shard' AND status <> 'ok');
    RETURN QUERY SELECT format('The cut-over will fail: %s. %s', doubt, cure)
        FROM unnest((swap.scope).new_keys) AS key, our.epoch_doubt(key, our.target_layout(key, request.layout))
        WHERE request.layout IS NULL AND doubt IS NOT NULL;
    RETURN NEXT our.warnings(swap.scope);
END
$$;

-- The phases that are left, each with the table that it works on, if it has one.
CREATE OR REPLACE FUNCTION our.phases_left(scope our.scope) RETURNS TABLE (phase text, part regclass)
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    WITH stale AS MATERIALIZED (
        SELECT * FROM unnest(our.stale_logs(scope)) AS one, our.shadow_with(one) s
    ), copied AS MATERIALIZED (
        SELECT c.part, is_leaf, ordinality AS place, pg_partition_root(c.part) AS root,
            CASE WHEN c.part IN (SELECT tbl FROM stale) THEN 1 ELSE our.phase_number(our.next_phase(our.shadow_of(c.part))) END AS next
        FROM our.copied_tables(scope.narrow) WITH ORDINALITY c
    ), reindexed AS (
        -- Work on one index of a partition tree may undo others, and stops all its mirrors.
        SELECT part FROM copied WHERE next <= 3 OR root IN (SELECT root FROM copied WHERE next <= 3)
    ), linked (tables) AS (
        SELECT ARRAY(SELECT relation FROM unnest(scope.linked))
    ), step (number, place, phase, part) AS (
        SELECT 1, 0, 'add shadows', NULL::oid
        WHERE EXISTS (SELECT FROM copied WHERE next = 1) OR EXISTS (SELECT FROM stale WHERE key = scope.keys[1])
        UNION ALL
        SELECT 2, place, 'copy', part FROM copied WHERE is_leaf AND next <= 2
        UNION ALL
        SELECT 3, place, 'index', part FROM copied WHERE part IN (TABLE reindexed)
        UNION ALL
        SELECT 4, place, 'validate', part FROM copied WHERE is_leaf AND (next <= 4 OR part IN (TABLE reindexed))
        UNION ALL
        SELECT 5, 0, 'cut over', NULL WHERE scope.narrow <> '{}' OR EXISTS (SELECT FROM our.default_steps(scope))
        UNION ALL
        SELECT 6, 0, 'clean up', NULL FROM linked
        WHERE scope.narrow <> '{}' OR EXISTS (SELECT FROM our.foreign_key_work(tables)) OR EXISTS (SELECT FROM our.spent_logs(tables))
    )
    SELECT phase, part::regclass FROM step ORDER BY number, place;
$$;

-- The steps that are left. It refuses what cannot be done, and before the start it warns the client.
CREATE OR REPLACE FUNCTION our.online_phases(
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean, pause interval, subscribers_ready boolean
) RETURNS TABLE (phase text, part regclass, table_name text, warning text) LANGUAGE plpgsql VOLATILE @entry@ AS $$
DECLARE
    request CONSTANT our.request := our.request_for(tbl, col, layout, adopts);
    scope our.scope;
    warnings text;
BEGIN
    PERFORM our.require(num_nulls(adopts, subscribers_ready) = 0 AND pause >= '0' AND isfinite(pause), '22023'::text,
        'adopt and subscribers_ready must not be null, and pause must be zero or more'::text,
        'Leave them out, or give true or false, and an interval.'::text);
    scope := our.online_scope(request);
    PERFORM our.require_ready_subscribers(scope, subscribers_ready), our.refuse_stored_oids(scope), our.rehearse(request, false);
    SELECT string_agg(line, E'\n') INTO warnings FROM our.online_warnings(request) AS line WHERE scope.relations <> '{}';
    RETURN QUERY SELECT p.phase, p.part, our.name(tbl::oid), CASE ordinality WHEN 1 THEN warnings END
        FROM our.phases_left(scope) WITH ORDINALITY p;
    -- \gexec would not show the column.
    IF FOUND AND warnings IS NOT NULL AND NOT EXISTS (SELECT FROM our.all_shadows() WHERE key = scope.keys[1]) THEN
        RAISE WARNING '%', warnings;
    END IF;
END
$$;

-- col is text here. That makes this form the better match for a literal, so the one below causes no ambiguity.
CREATE OR REPLACE FUNCTION api.snowflake_online_plan(
    tbl regclass, col text, layout api.snowflake_layout DEFAULT NULL, adopt boolean DEFAULT true, pause interval DEFAULT '0',
    subscribers_ready boolean DEFAULT false
) RETURNS TABLE (step integer, phase text, sql text, lock text, warning text) LANGUAGE sql VOLATILE @entry@ AS $$
    SELECT ordinality::integer, phase, format('CALL %s(%L::regclass, %L::name%s);', procedure, tbl, col, arguments), lock, warning
    FROM our.online_phases(tbl, col::name, layout, adopt, pause, subscribers_ready) WITH ORDINALITY,
        format(', %s, %s', our.layout_sql(layout), adopt::text) AS request, format(', %L::regclass', part) AS one_table,
        LATERAL (VALUES
            ('add shadows', 'our.start_online', request || ', ' || subscribers_ready, 'ACCESS EXCLUSIVE, briefly'),
            ('copy', 'our.copy_table', format('%s, pause => %L::interval', one_table, pause), 'ACCESS SHARE'),
            ('index', 'our.index_table', one_table, 'ACCESS SHARE'),
            ('validate', 'our.validate_table', one_table, 'ACCESS SHARE; writers wait briefly'),
            ('cut over', 'our.cut_over_key', request, 'ACCESS EXCLUSIVE, briefly'),
            ('clean up', 'our.clean_up', '', 'SHARE UPDATE EXCLUSIVE; with partitions ACCESS EXCLUSIVE, briefly')
        ) AS call (its_phase, procedure, arguments, lock)
    WHERE its_phase = phase ORDER BY 1;
$$;
COMMENT ON FUNCTION api.snowflake_online_plan(regclass, text, api.snowflake_layout, boolean, interval, boolean)
    IS 'the steps that are left to widen and adopt a key with no downtime; run each in autocommit';

-- The form that users' views and dumps name, with no subscribers_ready.
CREATE OR REPLACE FUNCTION api.snowflake_online_plan(
    tbl regclass, col name, layout api.snowflake_layout DEFAULT NULL, adopt boolean DEFAULT true, pause interval DEFAULT '0'
) RETURNS TABLE (step integer, phase text, sql text, lock text, warning text) LANGUAGE sql VOLATILE @entry@ AS $$
    SELECT * FROM api.snowflake_online_plan(tbl, col::text, layout, adopt, pause, false);
$$;
COMMENT ON FUNCTION api.snowflake_online_plan(regclass, name, api.snowflake_layout, boolean, interval)
    IS 'the steps that are left to widen and adopt a key with no downtime; run each in autocommit';

CREATE OR REPLACE PROCEDURE api.snowflake_online_migrate(
    tbl regclass, col name, layout api.snowflake_layout DEFAULT NULL, adopt boolean DEFAULT true, pause interval DEFAULT '0',
    subscribers_ready boolean DEFAULT false
) LANGUAGE plpgsql AS $$
DECLARE
    step record;
BEGIN
    CALL our.commit();
    FOR step IN SELECT * FROM our.online_phases(tbl, col, layout, adopt, pause, subscribers_ready) LOOP
        IF step.phase OPERATOR(pg_catalog.=) 'add shadows' THEN
            CALL our.start_online(tbl, col, layout, adopt, subscribers_ready);
        ELSIF step.phase OPERATOR(pg_catalog.=) 'copy' THEN
            CALL our.copy_table(tbl, col, step.part, pause);
        ELSIF step.phase OPERATOR(pg_catalog.=) 'index' THEN
            CALL our.index_table(tbl, col, step.part);
        ELSIF step.phase OPERATOR(pg_catalog.=) 'validate' THEN
            CALL our.validate_table(tbl, col, step.part);
        ELSIF step.phase OPERATOR(pg_catalog.=) 'cut over' THEN
            CALL our.cut_over_key(tbl, col, layout, adopt);
        ELSE
            -- The table has a new OID by now.
            CALL our.clean_up(step.table_name::pg_catalog.regclass, col);
        END IF;
    END LOOP;
END
$$;
COMMENT ON PROCEDURE api.snowflake_online_migrate(regclass, name, api.snowflake_layout, boolean, interval, boolean)
    IS 'runs all that is left of snowflake_online_plan(); call it outside of a transaction';
