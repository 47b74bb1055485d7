-- The script replaces functions by name, so it first makes sure that they are its own.

DO $$
DECLARE
    installed CONSTANT pg_proc := (SELECT p FROM pg_proc p WHERE proname = '_snowflake_sql_edition' ORDER BY oid LIMIT 1);
    in_the_way text;
BEGIN
    IF installed.pronamespace <> '@extschema@'::regnamespace THEN
        RAISE duplicate_object USING
            MESSAGE = format('snowflake_id is installed in the schema %s', installed.pronamespace::regnamespace),
            HINT = 'Two generators would repeat each other''s IDs. To upgrade, put that schema first in the search path.';
    ELSIF pg_get_userbyid(installed.proowner) <> current_user THEN
        RAISE insufficient_privilege USING MESSAGE = 'snowflake_id belongs to another role',
            HINT = format('Run the script as the role that installed it, %s.', installed.proowner::regrole);
    ELSIF string_to_array('@former@', '.')::integer[] > string_to_array('@version@', '.')::integer[] THEN
        RAISE feature_not_supported USING MESSAGE = 'snowflake_id @former@ is installed',
            HINT = 'This script is for @version@, and cannot go back. Use a newer one.';
    END IF;

    WITH taken (name, owner) AS (
        SELECT oid::regprocedure::text, proowner FROM pg_proc
        WHERE pronamespace = '@extschema@'::regnamespace AND proname = ANY ('@routines@')
        UNION
        SELECT oid::regtype::text, typowner FROM pg_type
        WHERE typnamespace = '@extschema@'::regnamespace AND typname = ANY ('@relations@')
        UNION
        SELECT oid::regclass::text, relowner FROM pg_class
        WHERE relnamespace = '@extschema@'::regnamespace AND relname = ANY ('@relations@')
    )
    SELECT string_agg(name, ', ' ORDER BY name) INTO in_the_way FROM taken
    WHERE pg_has_role(owner, installed.proowner, 'MEMBER') IS NOT TRUE;
    IF in_the_way IS NOT NULL THEN
        RAISE duplicate_object USING MESSAGE = 'snowflake_id needs these names: ' || in_the_way,
            HINT = 'Rename or drop them, or put another schema first in the search path.';
    END IF;
END
$$;
