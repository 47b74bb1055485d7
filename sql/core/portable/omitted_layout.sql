-- A layout that was left out.

-- A quick test that rules out the usual database, whose defaults pass no layout or 'twitter', and call no user's function.
CREATE OR REPLACE FUNCTION core.may_have_other_layouts() RETURNS boolean
    LANGUAGE plpgsql STABLE PARALLEL SAFE @reader@ AS $$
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
CREATE OR REPLACE FUNCTION core.omitted_layout() RETURNS api.snowflake_layout
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SECURITY DEFINER @pinned@ AS $$
DECLARE
    statement text;
BEGIN
    IF core.is_restoring() OR NOT core.may_have_other_layouts() AND (left(current_query(), 10000) !~* '\mdefault\M') IS NOT FALSE THEN
        RETURN 'twitter';
    END IF;
    -- SQL cannot see the parsed query, but only its text: in a function the innermost statement, and otherwise the client's.
    GET DIAGNOSTICS statement = PG_CONTEXT;
    statement := coalesce(substring(statement FROM '\n[^\n"]*?"(.*?)"\n[^\n]*?PL/pgSQL'), current_query(), '');
    IF core.has_tools() THEN
        PERFORM tool.refuse_omitted_layout(statement);
    ELSIF core.may_have_other_layouts() THEN
        RAISE invalid_parameter_value USING MESSAGE = 'no layout was passed, and this database has lost the tools that would check that',
            HINT = 'Pass the layout as the last argument. Or: ' || core.tools_hint();
    END IF;
    RETURN 'twitter';
END
$$;

-- Issuing is not checked, as that would slow every insert that is not prepared.
CREATE OR REPLACE FUNCTION core.omitted_issuing_layout() RETURNS api.snowflake_layout LANGUAGE sql IMMUTABLE PARALLEL SAFE @path@ RETURN 'twitter';
