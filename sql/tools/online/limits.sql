-- What keeps a migration from harming the rest of the server: the lag of replicas, the table of locks, and the WAL.

-- Starts the next transaction of a step, once the replicas are near enough.
CREATE OR REPLACE PROCEDURE tool.commit(force_after interval DEFAULT NULL, max_lag interval DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    has_rested boolean := false;
BEGIN
    LOOP
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        EXIT WHEN tool.rests_for_replicas(max_lag, has_rested) IS NOT TRUE;
        has_rested := true;
    END LOOP;
    PERFORM pg_catalog.set_config('snowflake_online.force_after', pg_catalog.concat(force_after), true);
END
$$;

-- Sleeps a little if a standby or a subscriber is further behind than this, and says whether it did.
CREATE OR REPLACE FUNCTION tool.rests_for_replicas(max_lag interval, has_rested boolean) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
#variable_conflict use_column
DECLARE
    -- One that is stuck does not report its lag either.
    behind CONSTANT text := (
        SELECT string_agg(format('%s (process %s)', application_name, pid), ', ') FROM pg_stat_replication
        WHERE replay_lsn < sent_lsn AND greatest(replay_lag, clock_timestamp() - reply_time) > max_lag OR state = 'catchup');
BEGIN
    IF behind IS NULL THEN
        RETURN false;
    ELSIF NOT has_rested THEN
        RAISE NOTICE 'resting until these are within max_lag: %', behind;
    END IF;
    PERFORM pg_sleep(0.1);
    RETURN true;
END
$$;

-- Fails unless the two limits are valid, and the caller can keep to them.
CREATE OR REPLACE FUNCTION tool.require_limits(scope record.scope, force_after interval, max_lag interval) RETURNS void
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT tool.require((least(force_after, max_lag) >= '0' AND isfinite(greatest(force_after, max_lag))) IS NOT FALSE, '22023',
        'force_after and max_lag must be zero or more', 'Give an interval, or NULL for none.');
    SELECT tool.require(max_lag IS NULL OR pg_has_role('pg_read_all_stats', 'USAGE'), '42501', 'max_lag needs the right to see the replicas',
        format('Nothing was changed. As a superuser, run: GRANT pg_read_all_stats TO %I;', current_user));
    SELECT tool.require_force(scope.relations) WHERE force_after IS NOT NULL;
$$;

-- Fails if a cut-over would fill the table of locks, which all databases share. It locks each object, old and new.
CREATE OR REPLACE FUNCTION tool.require_room_for_locks(scope record.scope, objects record.object[]) RETURNS void
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.require(needed <= 0.9 * per_slot * slots, '54000',
        format('cannot %s online: it needs about %s locks at once, and the server has room for %s', scope.subject, needed, per_slot * slots),
        format('Nothing was changed. Raise max_locks_per_transaction to %s, and restart the server.', ceil(1.5 * needed / slots)))
    FROM (SELECT 2 * cardinality(objects) + 8 * count(DISTINCT relation) FROM unnest(scope.narrow)) AS own (needed),
        CAST(current_setting('max_locks_per_transaction') AS integer) AS per_slot, (
            SELECT sum(setting::integer) FROM pg_settings WHERE name IN (
                'max_connections', 'max_prepared_transactions', 'max_worker_processes', 'max_wal_senders', 'autovacuum_max_workers')
        ) AS server (slots);
$$;

-- The disk and the WAL that copying these relations takes.
CREATE OR REPLACE FUNCTION tool.cost_warnings(relations oid[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    heap numeric;
    indexes numeric;
    unhinted numeric;
    wal numeric;
    checkpoints numeric;
BEGIN
    -- A wider key adds about 4 bytes to a row, and a table with no key needs 32 more. A row's record in the WAL is about 16 bytes longer.
    SELECT sum(pg_table_size(oid) + tuples * (4 + 32 * (tool.row_key(oid) = '{ctid}')::integer)), sum(pg_indexes_size(oid)),
        sum(greatest(relpages - relallvisible, 0)) * current_setting('block_size')::integer, sum(16 * tuples)
    INTO heap, indexes, unhinted, wal
    FROM pg_class, LATERAL (SELECT CASE WHEN reltuples < 0 THEN pg_relation_size(oid) / 100 ELSE reltuples::bigint END) AS known (tuples)
    WHERE oid = ANY (relations);
    -- During the copy, which writes about 40 MB a second.
    checkpoints := (wal + heap) / least(pg_size_bytes(current_setting('max_wal_size')) / 1.9,
        4e7 * extract(epoch FROM current_setting('checkpoint_timeout')::interval));
    wal := wal + heap + indexes;
    -- The first change of a page after a checkpoint then logs all of it, even if it only marks rows as committed. That is so
    -- for the pages that were copied before the last checkpoint, and for about half of those that no VACUUM has seen.
    IF current_setting('data_checksums')::boolean OR current_setting('wal_log_hints')::boolean THEN
        wal := wal + unhinted / 2 + heap * CASE WHEN checkpoints < 1 THEN checkpoints ^ 2 / 2 ELSE 1 - 1 / (2 * checkpoints) END;
    END IF;
    RETURN NEXT format('This needs about %s of extra disk until the cut-over, and writes about %s of WAL. '
        'The log adds 100 bytes for each row that changes.', pg_size_pretty(round(heap + indexes)), pg_size_pretty(round(wal)));
    IF wal > pg_size_bytes(current_setting('min_wal_size')) THEN
        RETURN NEXT format('That is more than min_wal_size, %s, so commits may stall while new WAL files are made. To avoid that, '
            'raise it to %s well beforehand: the server keeps only files that it has once needed.', current_setting('min_wal_size'),
            pg_size_pretty(round(least(wal, pg_size_bytes(current_setting('max_wal_size'))))));
    END IF;
END
$$;
