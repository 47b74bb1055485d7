-- Getting the fence to the disk. A host may refuse any function on the WAL, as Aurora does, so each is only a shortcut.
-- Without them, every transaction that takes an ID writes a record, and its commit flushes the fence too.

-- Flushes the WAL without a commit, and says whether it could. PostgreSQL 17 is the first that can.
CREATE OR REPLACE FUNCTION core.flush_now() RETURNS boolean
    LANGUAGE plpgsql VOLATILE @path@ AS $$
BEGIN
    PERFORM core.lock();
    BEGIN
        PERFORM pg_logical_emit_message(false, 'snowflake_id', ''::text, true);
        RETURN true;
    EXCEPTION WHEN OTHERS THEN
        RETURN false;
    END;
END
$$;

-- How far the WAL is filled or flushed, or 0 if the host does not tell.
CREATE OR REPLACE FUNCTION core.wal_position(is_flushed boolean) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    RETURN CASE WHEN is_flushed THEN pg_current_wal_flush_lsn() ELSE pg_current_wal_insert_lsn() END - '0/0';
EXCEPTION WHEN OTHERS THEN
    RETURN 0;
END
$$;

-- Whether the fence's record is known to be flushed.
CREATE OR REPLACE FUNCTION core.is_fence_flushed() RETURNS boolean LANGUAGE sql VOLATILE
    RETURN CASE WHEN pg_sequence_last_value('core.fence_lsn') > 0
        THEN core.wal_position(is_flushed => true) >= nullif(pg_sequence_last_value('core.fence_lsn'), 0) END IS TRUE;

-- The mark of a transaction of this run. It is a hash, so that no tool turns it into a later transaction's.
CREATE OR REPLACE FUNCTION core.stamp_of(transaction xid8) RETURNS bigint LANGUAGE sql STABLE
    RETURN hashtextextended(transaction::text COLLATE "C", core.run_stamp()) >> 2;

-- Makes sure that the fence is flushed by this transaction's commit at the latest. Always true.
-- A commit flushes only if its transaction has an ID and has written WAL. Setting a logged sequence does both.
-- Like core.next(), it has no operator and no name that a search path could change.
CREATE OR REPLACE FUNCTION core.flush_by_commit() RETURNS boolean LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    RETURN core.is_fence_flushed()
        OR pg_catalog.setval(core.last_flusher(), core.stamp_of(pg_catalog.pg_current_xact_id())) IS NOT NULL;
END
$$;

-- Rule 6: whether a tick's fence is flushed, or will be by this transaction's commit. It sees to the latter.
CREATE OR REPLACE FUNCTION core.needs_no_flush(seal bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN seal & 1::bigint = 0::bigint
        OR core.stamp_of(pg_current_xact_id_if_assigned()) = pg_sequence_last_value(core.last_flusher())
        OR core.flush_by_commit();
