-- The online plan: the steps that are left, each one statement to be run in autocommit.

-- What the online way costs, and what it cannot keep.
CREATE OR REPLACE FUNCTION tool.online_warnings(request record.request) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    swap CONSTANT record.swap := tool.swap_of(request);
    tables CONSTANT oid[] := ARRAY(SELECT part FROM tool.copied_tables((swap.scope).narrow));
    filled CONSTANT oid[] := ARRAY(
        SELECT oid FROM pg_class WHERE oid = ANY (tool.among(swap.objects, 'pg_class')) AND relkind = 'm' AND relispopulated);
BEGIN
    RETURN QUERY SELECT tool.cost_warnings(tables || filled) WHERE tables <> '{}';
    RETURN NEXT tool.listing('These will show the present data, not that of their last refresh', filled::regclass[]::text[]);
    RETURN NEXT tool.listing('These are refreshed while the cut-over holds its locks', ARRAY(
        SELECT view::regclass::text FROM unnest(filled) AS view WHERE view <> ALL (tool.twinned_views(tables, swap.objects))));
    -- Better now than after hours of copying.
    RETURN QUERY SELECT 'The cut-over will fail: ' || detail FROM core.server_checks()
        WHERE request.adopts AND (status = 'critical' OR check_name = 'shard' AND status <> 'ok');
    RETURN QUERY SELECT format('The cut-over will fail: %s. %s', doubt, cure)
        FROM unnest((swap.scope).new_keys) AS key, tool.epoch_doubt(key, tool.target_layout(key, request.layout))
        WHERE request.layout IS NULL AND doubt IS NOT NULL;
    RETURN NEXT tool.warnings(swap.scope);
END
$$;

-- The phases that are left, each with the table that it works on, if it has one.
CREATE OR REPLACE FUNCTION tool.phases_left(scope record.scope) RETURNS TABLE (phase text, part regclass)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH stale AS MATERIALIZED (
        SELECT * FROM unnest(tool.stale_logs(scope)) AS one, tool.shadow_with(one) s
    ), copied AS MATERIALIZED (
        SELECT c.part, is_leaf, ordinality AS place, pg_partition_root(c.part) AS root,
            CASE WHEN c.part IN (SELECT tbl FROM stale) THEN 1 ELSE tool.phase_number(tool.next_phase(tool.shadow_of(c.part))) END AS next
        FROM tool.copied_tables(scope.narrow) WITH ORDINALITY c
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
        SELECT 5, 0, 'cut over', NULL WHERE scope.narrow <> '{}' OR EXISTS (SELECT FROM tool.default_steps(scope))
        UNION ALL
        SELECT 6, 0, 'clean up', NULL FROM linked
        WHERE scope.narrow <> '{}' OR EXISTS (SELECT FROM tool.foreign_key_work(tables)) OR EXISTS (SELECT FROM tool.spent_logs(tables))
    )
    SELECT phase, part::regclass FROM step ORDER BY number, place;
$$;

-- The steps that are left. It refuses what cannot be done, and before the start it warns the client.
CREATE OR REPLACE FUNCTION tool.online_phases(
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean, pause interval, subscribers_ready boolean,
    force_after interval, max_lag interval
) RETURNS TABLE (phase text, part regclass, table_name text, warning text) LANGUAGE plpgsql VOLATILE @pinned@ AS $$
DECLARE
    request CONSTANT record.request := tool.request_for(tbl, col, layout, adopts);
    scope record.scope;
    warnings text;
BEGIN
    PERFORM tool.require(num_nulls(adopts, subscribers_ready) = 0 AND pause >= '0' AND isfinite(pause), '22023',
        'adopt and subscribers_ready must not be null, and pause must be zero or more',
        'Leave them out, or give true or false, and an interval.');
    scope := tool.online_scope(request);
    PERFORM tool.require_limits(scope, force_after, max_lag);
    PERFORM tool.require_ready_subscribers(scope, subscribers_ready), tool.refuse_stored_oids(scope), tool.rehearse(request, false);
    SELECT string_agg(line, E'\n') INTO warnings FROM tool.online_warnings(request) AS line WHERE scope.relations <> '{}';
    RETURN QUERY SELECT p.phase, p.part, tool.name(tbl), CASE ordinality WHEN 1 THEN warnings END
        FROM tool.phases_left(scope) WITH ORDINALITY p;
    -- \gexec would not show the column.
    IF FOUND AND warnings IS NOT NULL AND NOT EXISTS (SELECT FROM tool.all_shadows() WHERE key = scope.keys[1]) THEN
        RAISE WARNING '%', warnings;
    END IF;
END
$$;

-- The steps that are left, as statements.
CREATE OR REPLACE FUNCTION tool.online_plan(
    tbl regclass, col name, layout api.snowflake_layout, adopt boolean, pause interval,
    subscribers_ready boolean, force_after interval, max_lag interval
) RETURNS TABLE (step integer, phase text, sql text, lock text, warning text) LANGUAGE sql VOLATILE @path@ AS $$
    SELECT ordinality::integer, phase, format('CALL %s(%L::regclass, %L::name%s);', procedure, tbl, col, arguments || limits), lock, warning
    FROM tool.online_phases(tbl, col, layout, adopt, pause, subscribers_ready, force_after, max_lag) WITH ORDINALITY,
        format(', %s, %s', tool.layout_sql(layout), adopt::text) AS request, format(', %L::regclass', part) AS one_table,
        concat(', force_after => ' || quote_literal(force_after), ', max_lag => ' || quote_literal(max_lag)) AS limits,
        LATERAL (VALUES
            ('add shadows', 'tool.start_online', request || ', ' || subscribers_ready, 'ACCESS EXCLUSIVE, briefly'),
            ('copy', 'tool.copy_table', format('%s, pause => %L::interval', one_table, pause), 'ACCESS SHARE'),
            ('index', 'tool.index_table', one_table, 'ACCESS SHARE; on the shadow SHARE, or for an exclusion constraint ACCESS EXCLUSIVE'),
            ('validate', 'tool.validate_table', one_table, 'ACCESS SHARE; writers wait briefly'),
            ('cut over', 'tool.cut_over_key', request, 'ACCESS EXCLUSIVE, briefly'),
            ('clean up', 'tool.clean_up', '', 'SHARE UPDATE EXCLUSIVE; with partitions ACCESS EXCLUSIVE, briefly')
        ) AS call (its_phase, procedure, arguments, lock)
    WHERE its_phase = phase ORDER BY 1;
$$;

-- Runs them.
CREATE OR REPLACE PROCEDURE tool.migrate_online(
    tbl regclass, col name, layout api.snowflake_layout, adopt boolean, pause interval,
    subscribers_ready boolean, force_after interval, max_lag interval
) LANGUAGE plpgsql AS $$
DECLARE
    step record;
BEGIN
    CALL tool.commit();
    FOR step IN SELECT * FROM tool.online_phases(tbl, col, layout, adopt, pause, subscribers_ready, force_after, max_lag) LOOP
        IF step.phase OPERATOR(pg_catalog.=) 'add shadows' THEN
            CALL tool.start_online(tbl, col, layout, adopt, subscribers_ready, force_after, max_lag);
        ELSIF step.phase OPERATOR(pg_catalog.=) 'copy' THEN
            CALL tool.copy_table(tbl, col, step.part, pause, force_after, max_lag);
        ELSIF step.phase OPERATOR(pg_catalog.=) 'index' THEN
            CALL tool.index_table(tbl, col, step.part, force_after, max_lag);
        ELSIF step.phase OPERATOR(pg_catalog.=) 'validate' THEN
            CALL tool.validate_table(tbl, col, step.part, force_after, max_lag);
        ELSIF step.phase OPERATOR(pg_catalog.=) 'cut over' THEN
            CALL tool.cut_over_key(tbl, col, layout, adopt, force_after, max_lag);
        ELSE
            -- The table has a new OID by now.
            CALL tool.clean_up(step.table_name::pg_catalog.regclass, col, force_after, max_lag);
        END IF;
    END LOOP;
END
$$;
