-- Fails if 'twitter' would be wrong for a statement that leaves out a layout.
CREATE OR REPLACE FUNCTION tool.refuse_omitted_layout(statement text) RETURNS void
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE @reader@ AS $$
#variable_conflict use_column
DECLARE
    -- A table's new default cannot be seen until its statement ends.
    plain_default CONSTANT text := $re$\mdefault\s+(\S+\.)?(snowflake_nextval|gen_snowflake)\s*\(\s*(\)|'twitter')$re$;
    misread record;
    wanted text;
BEGIN
    IF octet_length(statement) <= 10000 THEN
        FOR misread IN SELECT * FROM tool.misread_columns(statement, 0) LOOP
            RAISE invalid_parameter_value USING
                MESSAGE = format('no layout was passed for column %I, which needs %s', misread.col, misread.layout),
                HINT = format('With none, a call means ''twitter''. Pass %s as its last argument.', misread.layout);
        END LOOP;
    END IF;
    wanted := tool.layout_for_database();
    IF wanted IS NOT NULL AND statement !~* plain_default THEN
        RAISE invalid_parameter_value USING MESSAGE = format('no layout was passed, and the columns of this database need %s', wanted),
            HINT = format('With none, a call means ''twitter''. Pass %s as its last argument.', wanted);
    END IF;
END
$$;
