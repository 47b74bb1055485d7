-- snowflake_id @version@, the SQL edition. Run it as the owner of the database: psql -v ON_ERROR_STOP=1 -f FILE
-- It installs into the first schema of the search path, wholly or not at all. Running it again is harmless.

DO $install$
DECLARE
    home CONSTANT pg_catalog.name := pg_catalog.current_schema();
    pinned CONSTANT pg_catalog.json := '{"search_path": "pg_catalog, pg_temp", "check_function_bodies": "off",
        "standard_conforming_strings": "on", "array_nulls": "on", "transform_null_equals": "off",
        "quote_all_identifiers": "off", "plpgsql.extra_errors": "none", "plpgsql.extra_warnings": "none"}';
    former pg_catalog.json;
    source pg_catalog.text := $source$
\ir portable.sql
$source$;
BEGIN
    SELECT pg_catalog.json_object_agg(key, pg_catalog.current_setting(key)) INTO former FROM pg_catalog.json_each(pinned);
    PERFORM pg_catalog.set_config(key, value, true) FROM pg_catalog.json_each_text(pinned);
    -- Its name is put inside string literals, as in any extension's script.
    IF home IS NULL OR translate(home, '"$' || chr(39) || chr(92), '') <> home OR starts_with(home, 'pg_') THEN
        RAISE invalid_schema_name USING MESSAGE = 'snowflake_id cannot be installed in the first schema of the search path',
            HINT = 'Put a schema of your own first, with no quote, dollar sign or backslash in its name.';
    ELSIF EXISTS (SELECT FROM pg_extension WHERE extname = 'snowflake_id') THEN
        RAISE duplicate_object USING MESSAGE = 'this database has the extension snowflake_id',
            HINT = 'It needs no script. Two generators would repeat each other''s IDs.';
    END IF;
    -- Two first runs must not pass each other's checks.
    PERFORM pg_advisory_xact_lock(hashtext('snowflake_id'), 0);
    source := replace(source, '@' || 'extschema@', quote_ident(home));
\ir frame/run.sql
    PERFORM set_config(key, value, true) FROM json_each_text(former);
END
$install$;
