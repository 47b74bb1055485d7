-- What stands for a layout that was left out. It gives 'twitter' or fails, and never another value, so it may be IMMUTABLE.
-- The planner then calls it once for each plan.
CREATE OR REPLACE FUNCTION our.omitted_layout() RETURNS api.snowflake_layout
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SECURITY DEFINER @entry@ AS $$
DECLARE
    -- A table's new default cannot be seen until its statement ends.
    plain_default CONSTANT text := $re$\mdefault\s+(\S+\.)?(snowflake_nextval|gen_snowflake)\s*\(\s*(\)|'twitter')$re$;
    statement text;
    misread record;
    wanted text;
BEGIN
    IF our.is_restoring() THEN
        RETURN 'twitter';
    END IF;
    -- SQL cannot see the parsed query, but only its text: in a function the innermost statement, and otherwise the client's.
    GET DIAGNOSTICS statement = PG_CONTEXT;
    statement := coalesce(substring(statement FROM '\n[^\n"]*?"(.*?)"\n[^\n]*?PL/pgSQL'), current_query(), '');
    IF octet_length(statement) <= 10000 THEN
        FOR misread IN SELECT * FROM our.misread_columns(statement, 0::oid) LOOP
            RAISE invalid_parameter_value USING
                MESSAGE = format('no layout was passed for column %I, which needs %s', misread.col, misread.layout),
                HINT = format('With none, a call means ''twitter''. Pass %s as its last argument.', misread.layout);
        END LOOP;
    END IF;
    wanted := our.layout_for_database();
    IF wanted IS NOT NULL AND statement !~* plain_default THEN
        RAISE invalid_parameter_value USING MESSAGE = format('no layout was passed, and the columns of this database need %s', wanted),
            HINT = format('With none, a call means ''twitter''. Pass %s as its last argument.', wanted);
    END IF;
    RETURN 'twitter';
END
$$;
