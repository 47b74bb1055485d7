-- Reading column defaults.

-- The layouts of the calls that issue snowflakes, with NULL for any that are not constant.
CREATE OR REPLACE FUNCTION tool.tree_layouts(pg_node_tree) RETURNS SETOF api.snowflake_layout
    LANGUAGE c STABLE STRICT PARALLEL SAFE ROWS 1 AS 'MODULE_PATHNAME', 'snowflake_tree_layouts_wrapper';

-- The library asks this about a default that calls a user's function.
CREATE OR REPLACE FUNCTION tool.layouts_through_functions(tree pg_node_tree) RETURNS text[]
    LANGUAGE plpgsql STABLE STRICT @pinned@ AS $$
BEGIN
    RETURN ARRAY(SELECT tool.written_layouts(pg_get_expr(tree, 0))::text);
END
$$;

-- The layouts that a column's default, or else its domain's, issues IDs in.
CREATE OR REPLACE FUNCTION tool.default_layouts(relation oid, number smallint)
    RETURNS SETOF api.snowflake_layout LANGUAGE plpgsql STABLE STRICT ROWS 1 @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY SELECT tool.tree_layouts(coalesce(adbin, typdefaultbin))
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE (attrelid, attnum) = (relation, number) AND attgenerated = '';
EXCEPTION WHEN data_exception OR program_limit_exceeded OR out_of_memory THEN
    -- One default with an invalid layout must not hide the state of all others.
    RETURN NEXT NULL;
END
$$;
