-- Reading column defaults.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_tree_layouts(pg_node_tree) RETURNS SETOF @extschema@.snowflake_layout
    LANGUAGE c STABLE STRICT PARALLEL SAFE ROWS 1 AS 'MODULE_PATHNAME', 'snowflake_tree_layouts_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_tree_layouts(pg_node_tree)
    IS 'internal: the layouts of the calls that issue snowflakes, with NULL for any that are not constant';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_default_layouts(relation oid, number smallint)
    RETURNS SETOF @extschema@.snowflake_layout LANGUAGE plpgsql STABLE STRICT ROWS 1
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT @extschema@._snowflake_tree_layouts(coalesce(adbin, typdefaultbin))
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE (attrelid, attnum) = (relation, number);
EXCEPTION WHEN data_exception OR program_limit_exceeded OR out_of_memory THEN
    -- One default with an invalid layout must not hide the state of all others.
    RETURN NEXT NULL;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_default_layouts(oid, smallint)
    IS 'internal: the layouts that a column''s default, or else its domain''s, issues IDs in';

CREATE FUNCTION @extschema@._snowflake_key_columns()
    RETURNS TABLE (tbl regclass, number smallint, col name, layout @extschema@.snowflake_layout, uses_own_shard boolean)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH caller AS (
        SELECT classid, objid, bool_or(proname <> 'snowflake_nextval_for') AS uses_own_shard
        FROM pg_proc p JOIN pg_depend ON (refclassid, refobjid) = ('pg_proc'::regclass, p.oid)
        WHERE proname IN ('snowflake_nextval', 'gen_snowflake', 'snowflake_nextval_for') GROUP BY classid, objid
    ), defaulted AS (
        SELECT adrelid AS relation, adnum AS number, uses_own_shard
        FROM caller JOIN pg_attrdef d ON (classid, objid) = ('pg_attrdef'::regclass, d.oid)
        UNION ALL
        SELECT attrelid, attnum, uses_own_shard
        FROM caller JOIN pg_attribute ON (classid, objid) = ('pg_type'::regclass, atttypid) WHERE NOT atthasdef
    ), visible AS MATERIALIZED (
        SELECT defaulted.*, attname FROM defaulted JOIN pg_class c ON c.oid = relation
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE relkind IN ('r', 'p', 'f', 'v') AND (atthasdef OR relkind <> 'v') AND NOT pg_is_other_temp_schema(relnamespace)
    ), keyed AS MATERIALIZED (
        SELECT *, layout::text AS spelling FROM visible, @extschema@._snowflake_default_layouts(relation, number) AS layout
    )
    SELECT relation::regclass, number, attname, layout, uses_own_shard FROM keyed
    -- A thousand partitions with their parent's default count as one column.
    WHERE (relation, attname, coalesce(spelling, '')) NOT IN (
        SELECT inhrelid, attname, coalesce(spelling, '') FROM keyed JOIN pg_inherits ON inhparent = relation);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_key_columns()
    IS 'internal: the columns whose defaults issue snowflakes, but for other sessions'' temporary tables';
