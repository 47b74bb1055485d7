-- Lets snowflake_backfill() plan once for a transaction, and not for each row.
--
-- Before PostgreSQL 18, an SQL function that another one calls is planned anew for every call. PL/pgSQL between
-- them keeps the plan, but it looks up functions by name, which a definer must not. A cast it finds by its types.

CREATE TYPE core.backfill AS (created_at timestamptz, shard_id bigint, layout api.snowflake_layout);

-- The planner inlines this.
CREATE FUNCTION core.id_for_backfill(wanted core.backfill) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN core.record_backfill((wanted).created_at, (wanted).shard_id, (wanted).layout);

CREATE CAST (core.backfill AS bigint) WITH FUNCTION core.id_for_backfill(core.backfill);
COMMENT ON CAST (core.backfill AS bigint) IS 'internal';

-- It names nothing, so it needs no search path.
CREATE FUNCTION core.backfill_with_kept_plan(wanted core.backfill) RETURNS bigint LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    id CONSTANT bigint := wanted::bigint;
BEGIN
    -- The ledger is too new for this transaction, or a restore has just written the same row.
    IF id IS NULL THEN
        RAISE serialization_failure USING MESSAGE = 'snowflake_backfill_ledger was changed by another transaction',
            HINT = 'Retry in a new transaction.';
    END IF;
    RETURN id;
END
$$;
