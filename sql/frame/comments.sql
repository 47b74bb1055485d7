-- The comment of every internal: all that a reader of \df or \dT needs to know of it.

DO $$
DECLARE
    object text;
BEGIN
    FOR object IN
        SELECT 'ROUTINE ' || oid::regprocedure FROM pg_proc WHERE oid IN (SELECT tool.routines()) AND starts_with(proname, '_')
        UNION ALL
        SELECT 'TYPE ' || reltype::regtype FROM pg_class WHERE relkind = 'c' AND (relnamespace = '@tools@'::regnamespace
            OR relnamespace = '@extschema@'::regnamespace AND relname = ANY ('@relations@'))
    LOOP
        EXECUTE format('COMMENT ON %s IS %L', object, 'internal to snowflake_id; do not use it');
    END LOOP;
END
$$;
