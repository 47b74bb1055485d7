-- Migrating a key offline. A call here makes a request, and scope.sql finds all that it touches.
-- obstacles.sql refuses what cannot be done. steps.sql then lists the statements, with the help of a file
-- for each kind of object, and warnings.sql says what they cannot fix. plan.sql shows all that as rows, and
-- run.sql runs it under its locks. Only run.sql, revert.sql and the steps of a saved plan change anything.

-- A request for one key.
CREATE OR REPLACE FUNCTION tool.request_for(tbl regclass, col name, layout api.snowflake_layout, adopts boolean)
    RETURNS record.request LANGUAGE sql STABLE @reader@ AS $$
    SELECT ARRAY[(tbl, col)::record.named_column], layout, adopts;
$$;

-- The serial and identity keys of a schema, and a sentence on the counters that are no keys.
CREATE OR REPLACE FUNCTION tool.schema_keys(schema regnamespace, OUT keys record.named_column[], OUT left_alone text)
    LANGUAGE sql STABLE @reader@ AS $$
    WITH counted AS MATERIALIZED (
        SELECT g.*, tbl::text COLLATE "C" AS named FROM tool.generated_columns() g JOIN pg_class c ON c.oid = tbl
        WHERE relnamespace = schema AND source IN ('sequence', 'identity') AND tool.base_type(type::oid) <> 'numeric'::regtype
    ), descendant AS MATERIALIZED (
        SELECT member.* FROM counted, tool.family((tbl::oid, number)::record.column) AS member
        WHERE is_key AND NOT is_inherited AND member.relation <> tbl
    )
    SELECT coalesce(array_agg((tbl, col)::record.named_column ORDER BY named, col) FILTER (WHERE is_key), '{}'),
        tool.listing('These counters are in no unique index, and keep their sequences',
            array_agg(format('%s.%I', tbl, col) ORDER BY named, col) FILTER (WHERE NOT is_key))
    FROM counted WHERE (tbl::oid, number) NOT IN (SELECT relation, number FROM descendant);
$$;

-- The plan for a schema's keys.
CREATE OR REPLACE FUNCTION tool.schema_plan(schema regnamespace, layout api.snowflake_layout)
    RETURNS TABLE (step integer, sql text, lock text, rewrites boolean, warning text)
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT ordinality::integer, sql || ';', lock, rewrites,
        CASE ordinality WHEN 1 THEN nullif(concat_ws(E'\n', warning, left_alone), '') ELSE warning END
    FROM tool.schema_keys(schema), tool.plan((keys, layout, true)::record.request) WITH ORDINALITY ORDER BY 1;
$$;

-- Runs that plan.
CREATE OR REPLACE FUNCTION tool.adopt_schema(schema regnamespace, layout api.snowflake_layout)
    RETURNS void LANGUAGE plpgsql VOLATILE @path@ AS $$
DECLARE
    counters CONSTANT record := latest.schema_keys(schema);
BEGIN
    IF NOT tool.run((counters.keys, layout, true)::record.request) THEN
        RAISE NOTICE 'schema % has no serial or identity key', schema;
    END IF;
    IF counters.left_alone IS NOT NULL THEN
        RAISE WARNING '%', counters.left_alone;
    END IF;
END
$$;
