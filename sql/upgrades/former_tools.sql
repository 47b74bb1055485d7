-- Drops the tools, and the internal routines of the core that this release lacks. Before 0.4.0 both lay in the user's schema.
-- The rest of the core is replaced in place, so that a running statement still finds it. What it has in a parsed body can
-- go only at the end, by its name.
DO $$
DECLARE
    former oid[] := '{}';
    dropped text;
BEGIN
    IF '@former@' = '@version@' THEN
        RETURN;
    ELSIF '@former@' <> '' THEN
        former := ARRAY(SELECT core.routines());
    END IF;
    WITH RECURSIVE kept (oid) AS (
        SELECT oid FROM pg_proc p WHERE oid = ANY (former) AND pronamespace = '@extschema@'::regnamespace AND (
            NOT starts_with(proname, '_') OR proname = ANY ('@routines@')
            OR EXISTS (SELECT FROM pg_amproc WHERE amproc = p.oid))
        UNION
        SELECT refobjid FROM kept JOIN pg_depend ON (classid, objid, refclassid) = ('pg_proc'::regclass, oid, 'pg_proc'::regclass)
    )
    SELECT string_agg(oid::regprocedure::text, ', ') INTO dropped FROM pg_proc
    WHERE (oid = ANY (former) OR pronamespace = to_regnamespace('snowflake_id_tools') AND '@tools@' <> 'pg_catalog')
        AND starts_with(proname, '_') AND pg_has_role(proowner, 'USAGE') AND oid NOT IN (TABLE kept);
    IF dropped IS NOT NULL THEN
        EXECUTE 'DROP ROUTINE ' || dropped;
    END IF;

    SELECT string_agg(reltype::regtype::text, ', ') INTO dropped FROM pg_class
    WHERE relkind = 'c' AND starts_with(relname, '_snowflake_') AND relname NOT IN ('_snowflake_spec', '_snowflake_backfill')
        AND (relnamespace = '@records@'::regnamespace OR relnamespace = '@extschema@'::regnamespace AND '@former@' <> '')
        AND relowner = ANY (to_regrole(quote_ident(current_user))::oid || ARRAY(SELECT proowner FROM pg_proc WHERE oid = ANY (former)));
    IF dropped IS NOT NULL THEN
        EXECUTE 'DROP TYPE ' || dropped;
    END IF;
EXCEPTION WHEN dependent_objects_still_exist THEN
    GET STACKED DIAGNOSTICS dropped = PG_EXCEPTION_DETAIL;
    RAISE dependent_objects_still_exist USING MESSAGE = 'objects of this database use internal functions that snowflake_id no longer has',
        DETAIL = dropped, HINT = 'Nothing was changed. Drop those objects, and upgrade again.';
END
$$;
