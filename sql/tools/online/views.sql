-- Making views again, and filling materialized ones before the locks are taken.
--
-- The cut-over's transaction first makes a twin of such a view over the shadows, in a schema of its own,
-- with twins of the views in between. Under the locks each twin only has to move to its place.

-- The relations among these objects whose twins would read other rows from a shadow than from its table, or stay bound to the old table.
CREATE OR REPLACE FUNCTION tool.unfit_for_twins(tables oid[], objects record.object[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    owner CONSTANT oid := (SELECT relowner FROM pg_class WHERE oid = tables[1]);
BEGIN
    RETURN tool.among(
        tool.closure('pg_proc', tool.among(objects, 'pg_proc')) || tool.closure('pg_class', ARRAY(
            SELECT c.oid FROM pg_class c LEFT JOIN pg_rewrite ON (ev_class, rulename) = (c.oid, '_RETURN')
            WHERE c.oid = ANY (tool.among(objects, 'pg_class')) AND relkind IN ('r', 'p', 'v', 'm')
                AND (relowner <> owner OR relforcerowsecurity OR NOT relispopulated OR (tool.shadow_of(c.oid)).schema = relnamespace
                    -- A whole row, a system column, or a constant of type regclass.
                    OR ev_action::text ~ ':varattno (0|-)|:consttype 2205 '
                    -- There schema.table and table.column would look alike.
                    OR EXISTS (SELECT FROM pg_namespace n WHERE strpos(ev_action::text, ':aliasname ' || nspname || ' ') > 0
                        AND n.oid IN (SELECT relnamespace FROM pg_class WHERE oid = ANY (tool.among(objects, 'pg_class'))))))),
        'pg_class');
END
$$;

-- The views among these objects that get a twin, in an order to create them in.
CREATE OR REPLACE FUNCTION tool.twinned_views(tables oid[], objects record.object[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    filled CONSTANT oid[] := ARRAY(
        SELECT oid FROM pg_class WHERE oid = ANY (tool.among(objects, 'pg_class')) AND relkind = 'm' AND relispopulated);
    unfit oid[];
BEGIN
    IF filled = '{}' OR NOT tool.may_create_schemas() THEN
        RETURN '{}';
    END IF;
    unfit := tool.unfit_for_twins(tables, objects);
    RETURN ARRAY(
        SELECT object FROM tool.free_standing(objects) WHERE catalog = 'pg_class'::regclass AND object <> ALL (unfit)
            AND tool.among(tool.closure(catalog, ARRAY[object]), catalog) && ARRAY(SELECT unnest(filled) EXCEPT SELECT unnest(unfit))
        ORDER BY place);
END
$$;

-- The statements of tool.view_sql(), and whether a twin needs each at once: its definition, owner and indexes.
CREATE OR REPLACE FUNCTION tool.view_statements(scope record.scope, view oid) RETURNS TABLE (sql text, is_early boolean)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.keep_spelling(view = ANY (scope.views), statement), place <= 2 OR statement ~ '^CREATE (UNIQUE )?INDEX '
    FROM tool.view_sql(view) WITH ORDINALITY AS s (statement, place);
$$;

-- The name of a view's twin.
CREATE OR REPLACE FUNCTION tool.twin_name(view oid) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('_snowflake_shadow_%s.%I', view, relname) FROM pg_class WHERE oid = view;
$$;

-- The statements that make and fill twins. PostgreSQL prints each relation with its schema, and only that changes.
CREATE OR REPLACE FUNCTION tool.twins_sql(scope record.scope, shadows record.shadow[], views oid[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    -- A literal; a name, with the parenthesis of a call; or one character.
    token_pattern CONSTANT text := $re$('[^']*'|(?:"[^"]*"|[\w$.])+\(?|.)$re$;
    new_names CONSTANT jsonb := (
        SELECT jsonb_object_agg(old, new) FROM (
            SELECT tool.name(tbl), tool.name(copy) FROM unnest(shadows)
            UNION ALL SELECT tool.name(view), tool.twin_name(view) FROM unnest(views) AS view
        ) AS names (old, new) WHERE views <> '{}');
    view oid;
BEGIN
    FOREACH view IN ARRAY views LOOP
        RETURN NEXT format('CREATE SCHEMA _snowflake_shadow_%s AUTHORIZATION %s', view, shadows[1].owner::regrole);
        RETURN QUERY
            SELECT (SELECT string_agg(coalesce(new_names ->> token[1], token[1]), '' ORDER BY place)
                FROM regexp_matches(sql, token_pattern, 'g') WITH ORDINALITY AS tokens (token, place))
            FROM tool.view_statements(scope, view) WHERE is_early;
        RETURN QUERY SELECT 'REFRESH MATERIALIZED VIEW ' || tool.twin_name(view) FROM pg_class WHERE oid = view AND relkind = 'm';
    END LOOP;
END
$$;

-- The statements that make a view again once it has been dropped, from its twin or else from nothing.
CREATE OR REPLACE FUNCTION tool.replace_view_sql(scope record.scope, view oid, has_twin boolean, fills boolean) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    old CONSTANT pg_class := (SELECT c FROM pg_class c WHERE oid = view);
BEGIN
    IF has_twin THEN
        RETURN NEXT format('ALTER TABLE %s SET SCHEMA %s', tool.twin_name(view), old.relnamespace::regnamespace);
        RETURN NEXT format('DROP SCHEMA _snowflake_shadow_%s', view);
    END IF;
    RETURN QUERY SELECT sql FROM tool.view_statements(scope, view) WHERE NOT (has_twin AND is_early);
    IF old.relkind = 'm' AND old.relispopulated AND fills AND NOT has_twin THEN
        RETURN NEXT format('REFRESH MATERIALIZED VIEW %s', view::regclass);
    END IF;
END
$$;
