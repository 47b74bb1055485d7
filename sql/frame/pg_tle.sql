-- snowflake_id @version@, the SQL edition, for pg_tle 1.4 or later. Run it as a member of pgtle_admin, and then
-- CREATE EXTENSION snowflake_id, or ALTER EXTENSION snowflake_id UPDATE. Running it again is harmless.

DO $package$
DECLARE
    -- It installs, or brings an older version up to date.
    script CONSTANT text := $script$
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL check_function_bodies = off;
DO $install$
DECLARE
    source CONSTANT text := $source$
\ir portable.sql
$source$;
BEGIN
\ir frame/run.sql
END
$install$;
$script$;
    first_time CONSTANT text := $script$
-- A dump carries only what an extension's script has named, so here the ledger is a table from the start.
SELECT core.open_ledger();
GRANT SELECT ON api.snowflake_backfill_ledger TO PUBLIC;
SELECT pg_extension_config_dump('api.snowflake_backfill_ledger', '');
SELECT pg_extension_config_dump('api.snowflake_fence', '');
$script$;
    known CONSTANT text[] := ARRAY(SELECT version FROM pgtle.available_extension_versions() WHERE name = 'snowflake_id');
    former text;
BEGIN
    IF string_to_array('@version@', '.')::integer[] < (SELECT max(string_to_array(it, '.')::integer[]) FROM unnest(known) AS it) THEN
        RAISE feature_not_supported USING MESSAGE = 'pg_tle has a later version of snowflake_id',
            HINT = 'This package is for @version@, and cannot go back. Use a newer one.';
    ELSIF '@version@' <> ALL (known) THEN
        PERFORM pgtle.install_extension('snowflake_id', '@version@', 'time-ordered IDs that are unique across servers', script || first_time);
    END IF;
    -- Only this call makes an extension that exists depend on the new script, and so puts that before it in a dump.
    PERFORM pgtle.set_default_version('snowflake_id', '@version@');

    former := (SELECT extversion FROM pg_extension WHERE extname = 'snowflake_id');
    -- pg_tle keeps the script that the extension was created from.
    PERFORM pgtle.uninstall_extension('snowflake_id', version) FROM unnest(array_remove(known, '@version@')) AS version
    WHERE (former IS NULL OR former = '@version@') AND NOT EXISTS (
        SELECT FROM pg_proc p JOIN pg_depend ON (refclassid, refobjid) = ('pg_proc'::regclass, p.oid)
        WHERE pronamespace = 'pgtle'::regnamespace AND proname LIKE 'snowflake\_id--%' || version || '%');
    IF former <> '@version@' AND NOT EXISTS (
        SELECT FROM pgtle.extension_update_paths('snowflake_id') WHERE (source, target) = (former, '@version@') AND path IS NOT NULL)
    THEN
        PERFORM pgtle.install_update_path('snowflake_id', former, '@version@', script);
    END IF;
END
$package$;
