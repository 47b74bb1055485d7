-- Makes latest.x for each reader x that a tool calls so. The library passes the call on: see src/pg/latest.rs.
DO $$
DECLARE
    reader pg_proc;
BEGIN
    FOR reader IN
        SELECT * FROM pg_proc WHERE pronamespace = '@tools@'::regnamespace AND provolatile = 's' AND proname IN (
            SELECT '_snowflake_' || called[1] FROM pg_proc, regexp_matches(prosrc, '_snowflake_latest_(\w+)\(', 'g') AS called
            WHERE pronamespace = '@tools@'::regnamespace AND starts_with(proname, '_snowflake_'))
    LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION %s.%I(%s) RETURNS %s %s LANGUAGE c AS %L, %L', '@tools@',
            replace(reader.proname, '_snowflake_', '_snowflake_latest_'), pg_get_function_arguments(reader.oid),
            pg_get_function_result(reader.oid), CASE WHEN reader.proisstrict THEN 'STRICT' END,
            'MODULE_PATHNAME', 'snowflake_latest_wrapper');
    END LOOP;
END
$$;
