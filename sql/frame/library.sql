-- A session keeps the library that it loaded first, even once a newer one is on disk. Declaring
-- the newest symbol shows whether this is such a session; the error afterwards takes it back.
DO $$
BEGIN
    CREATE FUNCTION core.probe() RETURNS void
        LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_layout_since_wrapper';
    RAISE SQLSTATE 'SFUND';
EXCEPTION
    WHEN SQLSTATE 'SFUND' THEN NULL;
    WHEN undefined_function THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this session still runs an older snowflake_id library',
            HINT = 'Reconnect and try again. If the library is in shared_preload_libraries, restart the server first.';
END
$$;
