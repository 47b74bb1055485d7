-- Who may do what. A later run leaves alone what the owner has granted since.
-- A restore may undo all this, so the functions check their caller too: see our.require_admin() and our.lock_key().

DO $$
DECLARE
    new_calls CONSTANT regprocedure[] := ARRAY(
        SELECT oid FROM pg_proc WHERE pronamespace = '@extschema@'::regnamespace
            AND proname IN ('snowflake_set_shard', 'snowflake_advance', 'snowflake_accept_clock', 'snowflake_reset_clock')
            AND ('@former@' = '' OR '@former@' = '0.2.0' AND (proname, pronargs) = ('snowflake_set_shard', 2)));
    statement text;
BEGIN
    -- Some hosts set default privileges that would let every role move the fence. A backup's role keeps its SELECT.
    FOR statement IN
        WITH guarded (rights, owner, acl) AS (
            SELECT 'USAGE, UPDATE ON SEQUENCE ' || sequence, relowner, relacl
            FROM our.sequences() JOIN pg_class c ON c.oid = sequence WHERE '@former@' = ''
            UNION ALL
            SELECT 'ALL ON FUNCTION ' || oid::regprocedure, proowner, coalesce(proacl, acldefault('f', proowner))
            FROM pg_proc WHERE oid = ANY (new_calls)
        )
        SELECT DISTINCT format('REVOKE %s FROM %s', rights, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM guarded, aclexplode(acl) WHERE grantee <> owner
    LOOP
        EXECUTE statement;
    END LOOP;

    IF '@former@' = '' THEN
        GRANT SELECT ON SEQUENCE api.snowflake_fence TO PUBLIC;
        GRANT SELECT ON api.snowflake_layouts, api.snowflake_status, api.snowflake_backfill_ledger TO PUBLIC;
    END IF;
END
$$;
