-- The layouts that a column's default, or else its domain's, issues IDs in. SQL sees only its text.
CREATE OR REPLACE FUNCTION our.default_layouts(relation oid, number smallint)
    RETURNS SETOF api.snowflake_layout LANGUAGE plpgsql STABLE STRICT ROWS 1 @inner@ AS $$
BEGIN
    RETURN QUERY SELECT our.written_layouts(our.default_text((relation, number)::our.column));
END
$$;
