-- The layouts that a column's default, or else its domain's, issues IDs in. SQL sees only its text.
CREATE OR REPLACE FUNCTION tool.default_layouts(relation oid, number smallint)
    RETURNS SETOF api.snowflake_layout LANGUAGE plpgsql STABLE STRICT ROWS 1 @reader@ AS $$
BEGIN
    RETURN QUERY SELECT tool.written_layouts(tool.default_text((relation, number)::record.column));
END
$$;
