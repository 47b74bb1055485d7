-- Reading column defaults.

CREATE FUNCTION @extschema@._snowflake_tree_layouts(pg_node_tree) RETURNS SETOF @extschema@.snowflake_layout
    LANGUAGE c STABLE STRICT PARALLEL SAFE ROWS 1 AS 'MODULE_PATHNAME', 'snowflake_tree_layouts_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_tree_layouts(pg_node_tree)
    IS 'internal: a row for each call that issues snowflakes, NULL if its layout is not constant';

CREATE FUNCTION @extschema@._snowflake_default_layouts(relation oid, number smallint)
    RETURNS SETOF @extschema@.snowflake_layout LANGUAGE plpgsql STABLE STRICT ROWS 1
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT @extschema@._snowflake_tree_layouts(adbin) FROM pg_attrdef WHERE (adrelid, adnum) = (relation, number);
EXCEPTION WHEN data_exception THEN
    -- One default with an invalid layout must not hide the state of all others.
    RETURN NEXT NULL;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_default_layouts(oid, smallint)
    IS 'internal: the layouts that a column''s default issues IDs in';
