-- Who may do what. A later run leaves alone what the owner has granted since.
-- A restore may undo all this, so the functions check their caller too: see core.require_admin() and core.right_to_lock().

-- Some hosts set default privileges that would let every role move the fence, or take the generator's lock. A backup's
-- role keeps its SELECT. And a restore without privileges would keep other roles from the tools.
CREATE OR REPLACE FUNCTION core.repair_rights() RETURNS void LANGUAGE plpgsql VOLATILE @pinned@ AS $$
DECLARE
    statement text;
BEGIN
    PERFORM core.require(pg_has_role(relowner, 'USAGE'), '42501'::text, 'this function is internal to snowflake_id'::text,
        'Call the functions that the manual lists.'::text) FROM pg_class WHERE oid = 'api.snowflake_fence'::regclass;
    FOR statement IN
        SELECT format('REVOKE %s ON %s FROM %s CASCADE', string_agg(DISTINCT privilege_type, ', '), oid::regclass,
            coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM pg_class, aclexplode(relacl)
        WHERE oid IN (SELECT sequence FROM core.sequences() UNION ALL SELECT 'api.snowflake_layouts')
            AND grantee <> relowner AND grantor = relowner AND privilege_type <> 'SELECT'
        GROUP BY oid, grantee
        UNION ALL
        SELECT 'GRANT USAGE ON SCHEMA @tools@ TO PUBLIC' WHERE CASE WHEN core.has_tools() THEN NOT has_schema_privilege('public', '@tools@', 'USAGE') END
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

DO $$
DECLARE
    new_calls CONSTANT regprocedure[] := ARRAY(
        SELECT oid FROM pg_proc WHERE pronamespace = '@extschema@'::regnamespace
            AND proname IN ('snowflake_set_shard', 'snowflake_advance', 'snowflake_accept_clock', 'snowflake_reset_clock')
            AND ('@former@' = '' OR '@former@' = '0.2.0' AND (proname, pronargs) = ('snowflake_set_shard', 2)));
    statement text;
BEGIN
    PERFORM core.repair_rights() WHERE '@former@' <> '@version@';
    FOR statement IN
        WITH guarded (rights, owner, acl) AS (
            SELECT 'ALL ON FUNCTION ' || oid::regprocedure, proowner, coalesce(proacl, acldefault('f', proowner))
            FROM pg_proc WHERE oid = ANY (new_calls)
        )
        SELECT DISTINCT format('REVOKE %s FROM %s', rights, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM guarded, aclexplode(acl) WHERE grantee <> owner
    LOOP
        EXECUTE statement;
    END LOOP;

    IF '@former@' = '' THEN
        REVOKE ALL ON FUNCTION api.snowflake_catch_up() FROM PUBLIC;
        GRANT SELECT ON SEQUENCE api.snowflake_fence TO PUBLIC;
        GRANT SELECT ON api.snowflake_layouts, api.snowflake_status, api.snowflake_backfill_ledger TO PUBLIC;
    END IF;
END
$$;
