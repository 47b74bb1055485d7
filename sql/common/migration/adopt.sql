-- Migrating a key offline. A call here makes a request, and scope.sql finds all that it touches.
-- obstacles.sql refuses what cannot be done. steps.sql then lists the statements, with the help of a file
-- for each kind of object, and warnings.sql says what they cannot fix. plan.sql shows all that as rows, and
-- run.sql runs it under its locks. Only run.sql, revert.sql and the steps of a saved plan change anything.

CREATE OR REPLACE FUNCTION api.snowflake_migration_plan(tbl regclass, col name, layout api.snowflake_layout DEFAULT NULL)
    RETURNS TABLE (step integer, sql text, lock text, rewrites boolean, warning text)
    LANGUAGE sql VOLATILE @entry@ AS $$
    SELECT ordinality::integer, sql || ';', lock, rewrites, warning
    FROM our.plan(our.request_for(tbl, col, layout, true)) WITH ORDINALITY;
$$;
COMMENT ON FUNCTION api.snowflake_migration_plan(regclass, name, api.snowflake_layout)
    IS 'the statements that turn a key into a snowflake key; changes nothing';

CREATE OR REPLACE FUNCTION api.snowflake_adopt(tbl regclass, col name, layout api.snowflake_layout DEFAULT NULL)
    RETURNS void LANGUAGE plpgsql VOLATILE @entry@ AS $$
BEGIN
    IF NOT our.run(our.request_for(tbl, col, layout, true)) THEN
        RAISE NOTICE '%.% is a snowflake key already', tbl, quote_ident(col);
    END IF;
END
$$;
COMMENT ON FUNCTION api.snowflake_adopt(regclass, name, api.snowflake_layout)
    IS 'runs snowflake_migration_plan(), all or nothing';

CREATE OR REPLACE FUNCTION api.snowflake_widen(tbl regclass, col name) RETURNS void
    LANGUAGE plpgsql VOLATILE @entry@ AS $$
BEGIN
    IF NOT our.run(our.request_for(tbl, col, NULL::api.snowflake_layout, false)) THEN
        RAISE NOTICE '%.% is wide enough already', tbl, quote_ident(col);
    END IF;
END
$$;
COMMENT ON FUNCTION api.snowflake_widen(regclass, name)
    IS 'makes an integer column, and all that references it, bigint; its default stays';

-- A request for one key.
CREATE OR REPLACE FUNCTION our.request_for(tbl regclass, col name, layout api.snowflake_layout, adopts boolean)
    RETURNS our.request LANGUAGE sql STABLE @inner@ AS $$
    SELECT ARRAY[(tbl, col)::our.named_column], layout, adopts;
$$;

-- The serial and identity keys of a schema, and a sentence on the counters that are no keys.
CREATE OR REPLACE FUNCTION our.schema_keys(schema regnamespace, OUT keys our.named_column[], OUT left_alone text)
    LANGUAGE sql STABLE @inner@ AS $$
    SELECT our.require(schema IS NOT NULL, '22023'::text, 'schema must not be null'::text, 'Name a schema.'::text);
    -- The caller would not see the keys of such a table, and might take the schema for done.
    SELECT our.require(false, '42501'::text, format('schema %s has tables that you have no right on', schema),
        'Run this as a role that belongs to the owners of all its tables, or adopt your own with snowflake_adopt().'::text)
    FROM pg_sequence JOIN pg_depend ON (classid, objid, refclassid) = ('pg_class'::regclass, seqrelid, 'pg_class'::regclass)
    JOIN pg_class c ON c.oid = refobjid WHERE relnamespace = schema AND NOT our.can_see(c.oid);

    WITH counted AS MATERIALIZED (
        SELECT g.*, tbl::text COLLATE "C" AS named FROM our.generated_columns() g JOIN pg_class c ON c.oid = tbl
        WHERE relnamespace = schema AND source IN ('sequence', 'identity') AND our.base_type(type::oid) <> 'numeric'::regtype
    ), descendant AS MATERIALIZED (
        SELECT member.* FROM counted, our.family((tbl::oid, number)::our.column) AS member
        WHERE is_key AND NOT is_inherited AND member.relation <> tbl
    )
    SELECT coalesce(array_agg((tbl, col)::our.named_column ORDER BY named, col) FILTER (WHERE is_key), '{}'),
        our.listing('These counters are in no unique index, and keep their sequences'::text,
            array_agg(format('%s.%I', tbl, col) ORDER BY named, col) FILTER (WHERE NOT is_key))
    FROM counted WHERE (tbl::oid, number) NOT IN (SELECT relation, number FROM descendant);
$$;

CREATE OR REPLACE FUNCTION api.snowflake_schema_plan(schema regnamespace, layout api.snowflake_layout DEFAULT NULL)
    RETURNS TABLE (step integer, sql text, lock text, rewrites boolean, warning text)
    LANGUAGE sql VOLATILE @entry@ AS $$
    SELECT ordinality::integer, sql || ';', lock, rewrites,
        CASE ordinality WHEN 1 THEN nullif(concat_ws(E'\n', warning, left_alone), '') ELSE warning END
    FROM our.schema_keys(schema), our.plan((keys, layout, true)::our.request) WITH ORDINALITY ORDER BY 1;
$$;
COMMENT ON FUNCTION api.snowflake_schema_plan(regnamespace, api.snowflake_layout)
    IS 'the statements that turn every serial and identity key of a schema into a snowflake key; changes nothing';

CREATE OR REPLACE FUNCTION api.snowflake_adopt_schema(schema regnamespace, layout api.snowflake_layout DEFAULT NULL)
    RETURNS void LANGUAGE plpgsql VOLATILE @entry@ AS $$
DECLARE
    counters CONSTANT record := latest.schema_keys(schema);
BEGIN
    IF NOT our.run((counters.keys, layout, true)::our.request) THEN
        RAISE NOTICE 'schema % has no serial or identity key', schema;
    END IF;
    IF counters.left_alone IS NOT NULL THEN
        RAISE WARNING '%', counters.left_alone;
    END IF;
END
$$;
COMMENT ON FUNCTION api.snowflake_adopt_schema(regnamespace, api.snowflake_layout)
    IS 'runs snowflake_schema_plan(), all or nothing';
