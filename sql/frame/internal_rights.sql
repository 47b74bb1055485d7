-- Default privileges may withhold EXECUTE from PUBLIC. The owner then chooses among the calls that the manual lists,
-- and need not know the internals, which an upgrade may change. These check their caller where it matters.

DO $$
DECLARE
    -- A row with no schema replaces PostgreSQL's own defaults.
    defaults CONSTANT aclitem[] := (
        SELECT defaclacl FROM pg_default_acl
        WHERE pg_get_userbyid(defaclrole) = current_user AND defaclnamespace = 0 AND defaclobjtype = 'f');
    routine regprocedure;
BEGIN
    -- PUBLIC's item has no name before its equals sign.
    IF defaults IS NULL OR EXISTS (SELECT FROM unnest(defaults) AS item WHERE starts_with(item::text, '=')) THEN
        RETURN;
    END IF;
    FOR routine IN
        -- Opening the ledger is for those who may backfill.
        SELECT oid FROM pg_proc
        WHERE oid IN (SELECT tool.routines()) AND starts_with(proname, '_') AND proname <> '_snowflake_open_ledger'
        UNION ALL
        -- It only passes a call on to the form for an integer, whose rights then count.
        SELECT 'api.snowflake_nextvals(double precision, api.snowflake_layout)'::regprocedure
    LOOP
        EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO PUBLIC', routine);
    END LOOP;
END
$$;
