-- The ledger of snowflake_backfill(): a table of the extension, which takes the place of common/ledger.sql's view.
--
-- A definer's rights are at work here, and a schema's owner can swap what a name means. So each
-- body is bound by OID, or else holds the schema's name still before it uses it.

-- GRANT ... ON ALL TABLES fails for a role that has no right at all on one of them.
GRANT SELECT ON api.snowflake_backfill_ledger TO PUBLIC;
GRANT SELECT, INSERT, DELETE, TRUNCATE ON api.snowflake_backfill_ledger TO pg_database_owner WITH GRANT OPTION;

-- Repeats on one relation what users granted on another.
CREATE OR REPLACE FUNCTION our.copy_grants(source regclass, target regclass) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @inner@ AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        WITH given (acl, columns) AS (
            SELECT item, '' FROM pg_class, unnest(relacl) AS item WHERE oid = source AND NOT EXISTS (
                SELECT FROM pg_init_privs WHERE (classoid, objoid) = ('pg_class'::regclass, source) AND item = ANY (initprivs))
            UNION ALL
            SELECT unnest(attacl), format('(%I)', attname) FROM pg_attribute
            WHERE attrelid = source AND attnum > 0 AND attname <> 'restoring'
        )
        SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, target,
            our.role_sql(grantee), CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM given, aclexplode(ARRAY[acl])
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

-- Puts the ledger in the place of its stand-in.
CREATE OR REPLACE FUNCTION our.open_ledger() RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET default_tablespace = '' @entry@ AS $$
DECLARE
    stand_in regclass;
    views_sql text[];
    statement text;
    left_behind text;
BEGIN
    -- The row lock keeps the schema from being renamed.
    PERFORM FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
    WHERE extname = 'snowflake_id' AND nspname = (parse_ident('@extschema@'))[1] FOR SHARE OF n;
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'the schema of snowflake_id has been renamed',
            HINT = 'Rename it back to @extschema@.';
    END IF;
    LOCK TABLE api.snowflake_backfill_ledger IN SHARE UPDATE EXCLUSIVE MODE;
    stand_in := to_regclass('api.snowflake_backfill_ledger');
    IF pg_relation_filenode(stand_in) IS NOT NULL THEN
        RETURN;
    END IF;

    -- Reading a constant of a user's type may run that user's code, and a user's operator may be read as another.
    -- So views that have either are left out.
    views_sql := ARRAY(
        SELECT DISTINCT format('CREATE OR REPLACE VIEW %s %s AS %s', ev_class::regclass,
            'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(ev_class))
        FROM pg_depend JOIN pg_rewrite r ON (classid, objid) = (r.tableoid, r.oid) JOIN pg_class c ON c.oid = ev_class
        WHERE (refclassid, refobjid) = ('pg_class'::regclass, stand_in) AND ev_class <> stand_in AND relkind = 'v'
            AND NOT EXISTS (SELECT FROM pg_depend d
                WHERE (d.classid, d.objid) = (r.tableoid, r.oid) AND d.refclassid IN ('pg_type'::regclass, 'pg_operator'::regclass)));
    -- A view that COPY has open cannot be dropped, but it can be renamed.
    ALTER VIEW api.snowflake_backfill_ledger RENAME TO _snowflake_former_ledger;

    -- Rows are only added: a counter would leave thousands of dead versions in one batch. Like a lane,
    -- the key knows no epoch, so that all spellings of a layout share it.
    CREATE TABLE api.snowflake_backfill_ledger (
        time_ms bigint,
        wanted_ms bigint NOT NULL,
        shard_id integer,
        tick_ms integer,
        capacity integer,
        sequence integer,
        PRIMARY KEY (shard_id, tick_ms, capacity, time_ms, sequence)
    );
    CREATE INDEX snowflake_backfill_ledger_spills ON api.snowflake_backfill_ledger
        (shard_id, tick_ms, capacity, wanted_ms, (time_ms - wanted_ms)) WHERE time_ms > wanted_ms;
    COMMENT ON TABLE api.snowflake_backfill_ledger IS 'every ID that snowflake_backfill() has given out';
    GRANT SELECT, INSERT, DELETE, TRUNCATE ON api.snowflake_backfill_ledger TO pg_database_owner WITH GRANT OPTION;
    FOR statement IN SELECT sql FROM our.excess_rights(to_regclass('api.snowflake_backfill_ledger'), stand_in) LOOP
        EXECUTE statement;
    END LOOP;
    -- Dumps carry only the grants that come after this.
    ALTER EXTENSION snowflake_id ADD TABLE api.snowflake_backfill_ledger;
    -- This is what pg_extension_config_dump() does, which only an extension's script may call.
    UPDATE pg_extension SET extcondition = extcondition || ''::text,
        extconfig = extconfig || to_regclass('api.snowflake_backfill_ledger')::oid
    WHERE extname = 'snowflake_id';

    PERFORM our.copy_grants(stand_in, to_regclass('api.snowflake_backfill_ledger'));
    -- A view of SELECT * names the stand-in's last column too. Dumps leave a generated one out.
    IF EXISTS (SELECT FROM our.needing(stand_in::oid) WHERE (refobjsubid, deptype) = (7, 'n')) THEN
        ALTER TABLE api.snowflake_backfill_ledger ADD COLUMN restoring boolean GENERATED ALWAYS AS (false) STORED;
    END IF;
    FOREACH statement IN ARRAY views_sql LOOP
        EXECUTE statement;
    END LOOP;
    SELECT string_agg(DISTINCT pg_describe_object(classid, objid, 0), ', ') INTO left_behind FROM our.needing(stand_in::oid)
    WHERE deptype = 'n' AND NOT EXISTS (SELECT FROM pg_rewrite WHERE (tableoid, oid, ev_class) = (classid, objid, stand_in));
    PERFORM our.require(left_behind IS NULL, '2BP01'::text,
        'cannot make the table snowflake_backfill_ledger, as this would not see its rows: ' || left_behind,
        'Drop that, try again, and make it again afterwards.'::text);
    PERFORM our.bind_ledger();
    IF EXISTS (SELECT FROM pg_publication_tables WHERE tablename = 'snowflake_backfill_ledger') THEN
        RAISE WARNING 'the new table snowflake_backfill_ledger is published, and subscribers stop until they have one too'
            USING HINT = 'The manual''s FAQ has the steps.';
    END IF;
END
$$;
REVOKE ALL ON FUNCTION our.open_ledger() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION our.open_ledger() TO pg_database_owner;
