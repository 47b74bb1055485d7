-- The stand-in for the ledger of snowflake_backfill().
--
-- Schema tools take any table for the user's own. So until a first row is to be stored, by a backfill or
-- by a restore, an empty view has the ledger's name. Each edition's core.open_ledger() then makes the table.

-- Passes a row from the stand-in to the ledger.
CREATE OR REPLACE FUNCTION core.restore_ledger_row() RETURNS trigger
    LANGUAGE plpgsql @pinned@ AS $$
BEGIN
    IF NEW.restoring THEN
        SET LOCAL session_replication_role = replica;
    END IF;
    IF to_regclass('api.snowflake_backfill_ledger') = TG_RELID THEN
        PERFORM core.open_ledger();
    END IF;
    INSERT INTO api.snowflake_backfill_ledger (time_ms, wanted_ms, shard_id, tick_ms, capacity, sequence)
    VALUES (NEW.time_ms, NEW.wanted_ms, NEW.shard_id, NEW.tick_ms, NEW.capacity, NEW.sequence);
    RETURN NEW;
END
$$;

DO $$
BEGIN
    -- A stranger's relation of that name does not count, and so fails the script.
    IF EXISTS (
        SELECT FROM pg_class ledger, pg_class fence
        WHERE ledger.oid = to_regclass('api.snowflake_backfill_ledger') AND fence.oid = to_regclass('api.snowflake_fence')
            AND (ledger.relkind = 'r' OR ledger.relnatts = 7) AND pg_has_role(ledger.relowner, fence.relowner, 'MEMBER'))
    THEN
        RETURN;
    END IF;
    CREATE OR REPLACE VIEW api.snowflake_backfill_ledger (time_ms, wanted_ms, shard_id, tick_ms, capacity, sequence, restoring)
        WITH (security_invoker = on) AS SELECT 0::bigint, 0::bigint, 0, 0, 0, 0, false WHERE false;
    COMMENT ON VIEW api.snowflake_backfill_ledger IS 'stands in for the ledger of snowflake_backfill() while there is none';
    -- With no rows to update or delete, those two only keep such statements from failing.
    CREATE OR REPLACE TRIGGER restore_row INSTEAD OF INSERT OR UPDATE OR DELETE ON api.snowflake_backfill_ledger
        FOR EACH ROW EXECUTE FUNCTION core.restore_ledger_row();
    -- A restore that turns triggers off would lose every row, and a view cannot have ENABLE ALWAYS. But
    -- defaults still apply. So this one turns triggers on for its row, and the trigger turns them off again.
    ALTER VIEW api.snowflake_backfill_ledger ALTER COLUMN restoring SET DEFAULT CASE
        WHEN current_setting('session_replication_role') = 'replica'
        THEN set_config('session_replication_role', 'origin', true) = 'origin' END;
END
$$;
