-- A quick test that rules out the usual database, whose defaults pass no layout or 'twitter', and call no user's function.
CREATE OR REPLACE FUNCTION our.may_have_other_layouts() RETURNS boolean
    LANGUAGE plpgsql STABLE PARALLEL SAFE @inner@ AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_depend
        WHERE (refclassid, refobjid) = ('pg_type'::regclass, 'api.snowflake_layout'::regtype)
            AND classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass) AND deptype = 'n'
            -- Those are the bytes of 'twitter'.
            AND (SELECT strpos(adbin::text, ' 116 119 105 116 116 101 114 ]') FROM pg_attrdef WHERE (tableoid, oid) = (classid, objid)) > 0
                IS NOT TRUE
    ) OR EXISTS (
        SELECT FROM pg_proc
        WHERE oid = ANY (ARRAY(SELECT DISTINCT refobjid FROM pg_depend
                WHERE refclassid = 'pg_proc'::regclass AND classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass)))
            AND probin IS NULL AND prorettype <> 'uuid'::regtype
            AND (pronamespace <> '@extschema@'::regnamespace OR proname NOT IN ('snowflake_nextval', 'gen_snowflake')));
END
$$;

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
    IF our.is_restoring() OR NOT our.may_have_other_layouts() AND (left(current_query(), 10000) !~* '\mdefault\M') IS NOT FALSE THEN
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
