-- The functions that a migration may break. A body in a string has no recorded dependencies, so this
-- goes by the words in it.

-- Makes every session compile anew the PL/pgSQL functions that may have planned with a column's old type.
-- They would fail for as long as their session lasts.
CREATE OR REPLACE FUNCTION tool.recompile_functions(scope record.scope) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    PERFORM tool.execute_all(ARRAY(SELECT latest.recompile_sql(scope)));
EXCEPTION WHEN internal_error THEN
    -- Another session changed one of them first, which is worth another attempt.
    RAISE SQLSTATE 'SFCAT' USING MESSAGE = SQLERRM;
END
$$;

-- The PL/pgSQL functions that may have planned with a row of these tables, and whether the caller may alter each.
CREATE OR REPLACE FUNCTION tool.compiled_functions(scope record.scope) RETURNS TABLE (routine oid, may_alter boolean)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH changed AS MATERIALIZED (
        SELECT c.oid, lower(relname) AS name, reltype, typarray, relispartition FROM pg_class c JOIN pg_type t ON t.oid = reltype
        WHERE c.oid IN (SELECT relation FROM unnest(scope.narrow) UNION SELECT unnest(scope.views))
    ), row_type (oid) AS (
        SELECT unnest(ARRAY[reltype, typarray]) FROM changed
        UNION
        SELECT unnest('{record, anyelement, anynonarray, anyarray, anycompatible}'::regtype[])
    ), candidate AS MATERIALIZED (
        -- A step of its own, or the planner would search every function's text first.
        SELECT * FROM pg_proc WHERE scope.narrow <> '{}' AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
            AND oid NOT IN (SELECT tool.routines())
    )
    SELECT oid, pg_has_role(proowner, 'USAGE') AND array_to_string(proconfig, ' ') LIKE '%geqo_seed=%' IS NOT TRUE
    FROM candidate
    WHERE oid IN (SELECT tgfoid FROM changed JOIN pg_trigger ON tgrelid = changed.oid)
        OR coalesce(proallargtypes, proargtypes::oid[]) || prorettype && ARRAY(TABLE row_type)
        -- A record can take its row from anywhere.
        OR prosrc ~* '\mrecord\M|%\s*(row)?type\M'
        OR EXISTS (SELECT FROM changed WHERE NOT relispartition AND strpos(lower(prosrc), name) > 0);
$$;

-- The triggers of these tables that the caller could drop and make again, if that holds for all of a function's.
CREATE OR REPLACE FUNCTION tool.renewable_triggers(scope record.scope) RETURNS TABLE (trigger oid, routine oid)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH own AS MATERIALIZED (
        SELECT oid, tgfoid, (tableoid, oid)::record.object AS object FROM pg_trigger
        WHERE tgrelid = ANY (ARRAY(SELECT relation FROM unnest(scope.narrow)) || scope.views) AND NOT tgisinternal AND tgparentid = 0
    )
    SELECT oid, tgfoid FROM own WHERE has_function_privilege(tgfoid, 'EXECUTE')
        AND tgfoid NOT IN (SELECT tgfoid FROM own JOIN tool.implied_operators(ARRAY(SELECT object FROM own)) USING (object));
$$;

-- The statements of tool.recompile_functions().
CREATE OR REPLACE FUNCTION tool.recompile_sql(scope record.scope) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH compiled AS MATERIALIZED (
        SELECT * FROM tool.compiled_functions(scope)
    )
    -- This changes nothing, but writes the function's row, which is how a session tells that it must compile again.
    SELECT format('ALTER ROUTINE %s RESET geqo_seed', routine::regprocedure) FROM compiled WHERE may_alter
    UNION ALL
    -- A function is compiled once for each trigger, so a new trigger does the same for another role's function.
    SELECT unnest(format('DROP TRIGGER %s', (pg_identify_object('pg_trigger'::regclass, trigger, 0)).identity)
        || tool.trigger_sql(trigger) || ARRAY(SELECT tool.label_sql('pg_trigger'::regclass, trigger)))
    FROM compiled JOIN tool.renewable_triggers(scope) USING (routine) WHERE NOT may_alter;
$$;

-- Names the functions that open sessions cannot be made to compile anew.
CREATE OR REPLACE FUNCTION tool.recompile_warning(scope record.scope) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.listing('These functions of other roles may fail in open sessions, until those reconnect; '
            'to avoid that, migrate as a role that belongs to their owners',
        ARRAY(SELECT routine::regprocedure::text FROM tool.compiled_functions(scope)
            WHERE NOT may_alter AND routine NOT IN (SELECT routine FROM tool.renewable_triggers(scope))
                AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, routine, 'e')) ORDER BY 1));
$$;

-- The functions to look at, each named once, most urgent first.
CREATE OR REPLACE FUNCTION tool.function_warnings(
    columns record.column[], views oid[], sequences oid[]
) RETURNS SETOF text LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH RECURSIVE routine AS MATERIALIZED (
        SELECT p.oid, lower(proname) AS name, prosrc AS source,
            coalesce(proallargtypes, proargtypes::oid[]) || prorettype && '{int2, int4, int2[], int4[]}'::regtype[]::oid[]
                OR prosrc ~* '\m(int|integer|int4|smallint|int2)\M' AS has_narrow_type
        FROM pg_proc p
        WHERE p.oid >= 16384 AND NOT starts_with(proname, '_snowflake_sync_') AND p.oid NOT IN (SELECT tool.routines())
            -- pg_tle keeps each package's script as a function.
            AND pronamespace IS DISTINCT FROM to_regnamespace('pgtle')
            AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))
    ), word AS MATERIALIZED (
        SELECT oid, word, is_call FROM routine, tool.words(source)
    ), call (caller, callee) AS MATERIALIZED (
        SELECT word.oid, routine.oid FROM word JOIN routine ON name = word WHERE is_call
        UNION
        SELECT objid, refobjid FROM pg_depend WHERE (classid, refclassid) = ('pg_proc'::regclass, 'pg_proc'::regclass)
    ), changed AS MATERIALIZED (
        SELECT oid, lower(relname) AS name FROM pg_class WHERE oid IN (SELECT relation FROM unnest(columns))
    ), triggered (oid) AS (
        -- A trigger depends on its function, and on those in its WHEN clause.
        SELECT refobjid FROM changed JOIN pg_trigger t ON tgrelid = changed.oid
        JOIN pg_depend ON (classid, objid, refclassid) = ('pg_trigger'::regclass, t.oid, 'pg_proc'::regclass)
        UNION
        SELECT callee FROM triggered JOIN call ON caller = triggered.oid
    ), near_table (oid) AS MATERIALIZED (
        SELECT word.oid FROM word JOIN changed ON name = word
    ), near_sequence (oid) AS (
        SELECT word.oid FROM word JOIN pg_class c ON lower(relname) = word WHERE c.oid = ANY (sequences)
        UNION
        SELECT oid FROM word JOIN near_table USING (oid) WHERE word IN ('pg_get_serial_sequence', 'lastval') AND sequences <> '{}'
    ), given_keys (oid) AS (
        SELECT oid FROM near_table
        UNION
        -- Those that a view, a check, an index or a policy calls beside the column.
        SELECT used.refobjid FROM tool.dependents(columns, views) AS dependent
        JOIN pg_depend used ON (used.classid, used.objid) = (dependent.classid, dependent.objid)
        WHERE used.refclassid = 'pg_proc'::regclass
    ), ranked AS (
        SELECT oid::regprocedure::text AS signature, has_narrow_type, CASE
            WHEN oid IN (SELECT oid FROM triggered) THEN 1
            WHEN oid IN (SELECT oid FROM near_sequence) THEN 2
            WHEN oid IN (SELECT oid FROM given_keys) AND has_narrow_type THEN 3
        END AS rank
        FROM routine
    )
    SELECT tool.listing(heading, array_agg(signature ORDER BY NOT has_narrow_type, signature))
    FROM ranked JOIN (VALUES
        (1, 'Triggers on these tables reach these functions, which can fail even for old keys if they expect an integer'),
        (2, 'These functions use the old sequence'),
        (3, 'These functions meet the key and have integer arguments, results or variables, which new keys do not fit')
    ) AS headings (rank, heading) USING (rank)
    GROUP BY rank, heading ORDER BY rank;
$$;
