-- Who can move the fence or the clock, as anyone can after a superuser's GRANT ... ON ALL.

-- The findings of the check grants.
CREATE OR REPLACE FUNCTION tool.grant_findings() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql STABLE @reader@ AS $$
    WITH guarded (kind, name, acl, checks_caller) AS (
        SELECT 'SEQUENCE', oid::regclass::text, relacl, false FROM core.sequences() JOIN pg_class ON oid = sequence
        UNION ALL
        -- The SQL edition's lock.
        SELECT 'TABLE', oid::regclass::text, relacl, false FROM pg_class
        WHERE oid = to_regclass('api.snowflake_layouts') AND to_regproc('core.sql_edition') IS NOT NULL
        UNION ALL
        -- A function with no list of privileges is open to all. The SQL edition's are definers, and also ask for the grant option.
        SELECT 'FUNCTION', oid::regprocedure::text, coalesce(proacl, acldefault('f', proowner)), prosecdef FROM pg_proc
        WHERE pronamespace = '@extschema@'::regnamespace AND proname IN (
            'snowflake_advance', 'snowflake_accept_clock', 'snowflake_reset_clock', 'snowflake_reset_lease', 'snowflake_set_shard')
            -- The extension's asks for the right to set a parameter.
            AND (prosecdef OR proname <> 'snowflake_set_shard')
    ), given (role, what, cure) AS (
        SELECT grantee, format('%s on %s', privilege_type, name),
            format('REVOKE %s ON %s %s FROM %s CASCADE;', privilege_type, kind, name, tool.role_sql(grantee))
        FROM guarded, aclexplode(acl) WHERE privilege_type IN ('USAGE', 'UPDATE', 'DELETE', 'TRUNCATE', 'MAINTAIN', 'EXECUTE') AND (is_grantable OR NOT checks_caller)
        UNION
        SELECT member, 'pg_write_all_data', format('REVOKE pg_write_all_data FROM %s;', member::regrole)
        FROM pg_auth_members WHERE roleid = 'pg_write_all_data'::regrole
            -- A host's admin role, such as Neon's, is a group whose rights the owner has too, and cannot take away.
            AND NOT EXISTS (
                SELECT FROM pg_database, pg_roles owner, pg_roles host_role
                WHERE datname = current_database() AND owner.oid = datdba AND host_role.oid = member
                    AND NOT owner.rolsuper AND NOT host_role.rolcanlogin AND pg_has_role(owner.oid, member, 'USAGE'))
    )
    SELECT 'grants', 'warning',
        format('%s can move the fence or the clock, and so make IDs repeat or wait: it has %s',
            coalesce(nullif(role, 0)::regrole::text, 'every role'), string_agg(what, ', ' ORDER BY what)),
        format('Unless that is meant, as %s run: %s', core.admin(), string_agg(cure, ' ' ORDER BY what))
    FROM given, (SELECT relowner FROM pg_class WHERE oid = to_regclass('api.snowflake_fence')) AS fence
    -- Role 0 is PUBLIC. A superuser counts as a member of every role.
    WHERE role = 0 OR NOT pg_has_role(role, 'pg_database_owner', 'MEMBER') AND NOT pg_has_role(role, fence.relowner, 'MEMBER')
    GROUP BY role;
$$;
