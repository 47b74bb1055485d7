CREATE FUNCTION core.record_backfill(created_at timestamptz, shard_id bigint, layout api.snowflake_layout)
    RETURNS bigint LANGUAGE sql VOLATILE STRICT SET jit = off RETURN NULL::bigint;
\ir core/native/once/ulid_casts.sql

-- The ledger was a table from the start. Unless it is in use, it gives way to the stand-in.
DO $$
DECLARE
    ledger CONSTANT regclass := 'api.snowflake_backfill_ledger';
BEGIN
    LOCK TABLE api.snowflake_backfill_ledger IN SHARE MODE;
    -- An old snapshot may miss rows, but not the pages that hold them.
    IF NOT (EXISTS (SELECT FROM api.snowflake_backfill_ledger)
        OR current_setting('transaction_isolation') <> 'read committed' AND pg_relation_size(ledger) > 0
        OR EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = ledger)
        OR EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = ledger)
        OR EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid, deptype) = ('pg_class'::regclass, ledger, 'n')
            AND (classid, objid) <> ('pg_proc'::regclass, to_regprocedure(
                'api.snowflake_backfill(timestamptz, bigint, api.snowflake_layout)'))))
    THEN
        ALTER TABLE api.snowflake_backfill_ledger RENAME TO _snowflake_unused_ledger;
    END IF;
END
$$;

\ir upgrades/0.2.0.sql

REVOKE ALL ON FUNCTION api.snowflake_reset_lease(integer), api.snowflake_catch_up(), core.open_ledger() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION core.open_ledger() TO pg_database_owner;
GRANT SELECT, INSERT, DELETE, TRUNCATE ON api.snowflake_backfill_ledger TO pg_database_owner WITH GRANT OPTION;

DO $$
DECLARE
    unused CONSTANT regclass := to_regclass('core.unused_ledger');
    ledger CONSTANT regclass := 'api.snowflake_backfill_ledger';
    intended aclitem[] := ARRAY(
        SELECT DISTINCT item FROM pg_class, unnest(relacl) AS item, aclexplode(ARRAY[item])
        WHERE oid = ledger AND grantee IN (relowner, 'pg_database_owner'::regrole));
BEGIN
    IF unused IS NOT NULL THEN
        GRANT SELECT ON api.snowflake_backfill_ledger TO PUBLIC;
        intended := intended || makeaclitem(0, relowner, 'SELECT', false) FROM pg_class WHERE oid = ledger;
        PERFORM tool.copy_grants(unused, ledger);
        ALTER EXTENSION snowflake_id DROP TABLE core.unused_ledger;
        DROP TABLE core.unused_ledger;
    END IF;
    -- A GRANT in this script records all of a relation's privileges as the extension's own, which dumps leave out.
    UPDATE pg_init_privs SET initprivs = intended WHERE (classoid, objoid, objsubid) = ('pg_class'::regclass, ledger, 0);
    DELETE FROM pg_init_privs WHERE (classoid, objoid) = ('pg_class'::regclass, ledger) AND objsubid > 0;
    DELETE FROM pg_shdepend WHERE (classid, objid, deptype) = ('pg_class'::regclass, ledger, 'i')
        AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
END
$$;
