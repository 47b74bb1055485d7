-- The ledger of snowflake_backfill(): a table of the extension, which takes the place of core/shared/ledger.sql's view.
--
-- A definer's rights are at work here, and a schema's owner can swap what a name means. So each
-- body is bound by OID, or else holds the schema's name still before it uses it.

-- Puts the ledger in the place of its stand-in.
CREATE OR REPLACE FUNCTION core.open_ledger() RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET default_tablespace = '' @pinned@ AS $$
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
    FOR statement IN SELECT sql FROM tool.excess_rights(to_regclass('api.snowflake_backfill_ledger'), stand_in) LOOP
        EXECUTE statement;
    END LOOP;
    -- Dumps carry only the grants that come after this.
    ALTER EXTENSION snowflake_id ADD TABLE api.snowflake_backfill_ledger;
    -- This is what pg_extension_config_dump() does, which only an extension's script may call.
    UPDATE pg_extension SET extcondition = extcondition || ''::text,
        extconfig = extconfig || to_regclass('api.snowflake_backfill_ledger')::oid
    WHERE extname = 'snowflake_id';

    PERFORM tool.copy_grants(stand_in, to_regclass('api.snowflake_backfill_ledger'));
    -- A view of SELECT * names the stand-in's last column too. Dumps leave a generated one out.
    IF EXISTS (SELECT FROM tool.needing(stand_in) WHERE (refobjsubid, deptype) = (7, 'n')) THEN
        ALTER TABLE api.snowflake_backfill_ledger ADD COLUMN restoring boolean GENERATED ALWAYS AS (false) STORED;
    END IF;
    FOREACH statement IN ARRAY views_sql LOOP
        EXECUTE statement;
    END LOOP;
    SELECT string_agg(DISTINCT pg_describe_object(classid, objid, 0), ', ') INTO left_behind FROM tool.needing(stand_in)
    WHERE deptype = 'n' AND NOT EXISTS (SELECT FROM pg_rewrite WHERE (tableoid, oid, ev_class) = (classid, objid, stand_in));
    PERFORM tool.require(left_behind IS NULL, '2BP01',
        'cannot make the table snowflake_backfill_ledger, as this would not see its rows: ' || left_behind,
        'Drop that, try again, and make it again afterwards.');
    PERFORM tool.bind_ledger();
    IF EXISTS (SELECT FROM pg_publication_tables WHERE tablename = 'snowflake_backfill_ledger') THEN
        RAISE WARNING 'the new table snowflake_backfill_ledger is published, and subscribers stop until they have one too'
            USING HINT = 'The manual''s FAQ has the steps.';
    END IF;
END
$$;
