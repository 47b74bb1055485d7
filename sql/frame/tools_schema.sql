-- The SQL edition's tools have a schema of their own, which no gateway exposes and no blanket grant reaches.
DO $$
DECLARE
    owner CONSTANT regrole := (SELECT nspowner FROM pg_namespace WHERE nspname = '@tools@');
    grantee text;
BEGIN
    IF '@extschema@' = '@tools@' OR pg_get_userbyid(owner) <> current_user THEN
        RAISE duplicate_schema USING MESSAGE = 'snowflake_id needs the schema @tools@ for itself',
            HINT = format('It belongs to %s. If an earlier installation has left it, drop it with CASCADE. Otherwise rename it.', owner);
    ELSIF owner IS NULL AND NOT has_database_privilege(current_database(), 'CREATE') THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to create the schema @tools@',
            HINT = format('As the owner of the database, first run: CREATE SCHEMA @tools@ AUTHORIZATION %I;', current_user);
    ELSIF owner IS NULL THEN
        CREATE SCHEMA @tools@;
    END IF;
    COMMENT ON SCHEMA @tools@ IS 'internal to snowflake_id; do not use it';
    -- Default privileges may let others create in it.
    FOR grantee IN
        SELECT coalesce(nullif(item.grantee, 0)::regrole::text, 'PUBLIC') FROM pg_namespace, aclexplode(nspacl) AS item
        WHERE nspname = '@tools@' AND privilege_type = 'CREATE' AND item.grantee <> nspowner
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA @tools@ FROM %s CASCADE', grantee);
    END LOOP;
    GRANT USAGE ON SCHEMA @tools@ TO PUBLIC;
END
$$;
