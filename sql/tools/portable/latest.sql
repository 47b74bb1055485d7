-- SQL alone cannot take a newer snapshot, so here latest.x works only where each statement gets one.

-- Fails under REPEATABLE READ and SERIALIZABLE.
CREATE OR REPLACE FUNCTION tool.require_read_committed() RETURNS void
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT tool.require(level IN ('read committed', 'read uncommitted'), '0A000',
        format('under %s, SQL cannot see what others have committed since', level),
        'Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED, '
            'or first run: SET default_transaction_isolation = ''read committed'';')
    FROM current_setting('transaction_isolation') AS level;
$$;

-- Makes latest.x for each reader x that a tool calls so.
DO $$
DECLARE
    reader pg_proc;
    body text;
BEGIN
    FOR reader IN
        SELECT * FROM pg_proc WHERE pronamespace = '@tools@'::regnamespace AND provolatile = 's' AND proname IN (
            SELECT '_snowflake_' || called[1] FROM pg_proc, regexp_matches(prosrc, '_snowflake_latest_(\w+)\(', 'g') AS called
            WHERE pronamespace = '@tools@'::regnamespace AND starts_with(proname, '_snowflake_'))
    LOOP
        body := format('SELECT %1$s._snowflake_require_read_committed(); SELECT * FROM %1$s.%2$I(%3$s)', '@tools@',
            reader.proname, (SELECT string_agg('$' || place, ', ') FROM generate_series(1, reader.pronargs) AS place));
        EXECUTE format('CREATE OR REPLACE FUNCTION %s.%I(%s) RETURNS %s %s LANGUAGE sql AS %L', '@tools@',
            replace(reader.proname, '_snowflake_', '_snowflake_latest_'), pg_get_function_arguments(reader.oid),
            pg_get_function_result(reader.oid), CASE WHEN reader.proisstrict THEN 'STRICT' END, body);
    END LOOP;
END
$$;
