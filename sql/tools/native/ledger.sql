-- What opening the ledger needs.

-- Repeats on one relation what users granted on another.
CREATE OR REPLACE FUNCTION tool.copy_grants(source regclass, target regclass) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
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
            tool.role_sql(grantee), CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM given, aclexplode(ARRAY[acl])
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

-- Gives core.record_backfill() its body.
CREATE OR REPLACE FUNCTION tool.bind_ledger() RETURNS void
    LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
BEGIN
    EXECUTE $create$
    CREATE OR REPLACE FUNCTION core.record_backfill(
        created_at timestamptz, shard_id bigint, layout api.snowflake_layout
    ) RETURNS bigint LANGUAGE sql VOLATILE STRICT
    BEGIN ATOMIC
        -- Transactions take turns for a shard. Locks on ticks would let two batches deadlock.
        SELECT pg_advisory_xact_lock('api.snowflake_backfill_ledger'::regclass::integer, (shard_id % 2147483648)::integer)
        WHERE has_table_privilege('api.snowflake_backfill_ledger'::regclass, 'INSERT');

        WITH RECURSIVE start AS MATERIALIZED (
            SELECT shard_id AS shard, * FROM core.backfill_start(created_at, shard_id, layout,
                EXISTS (SELECT FROM pg_db_role_setting WHERE 'snowflake_id.shard_id=' || shard_id::text = ANY (setconfig)))
        ), probe (time_ms, sequence) AS (
            -- Begin a tick before the one that this time last spilled into, as if that one were full.
            SELECT s.wanted_ms - s.tick_ms + coalesce((
                SELECT l.time_ms - l.wanted_ms FROM api.snowflake_backfill_ledger l
                WHERE (l.shard_id, l.tick_ms, l.capacity, l.wanted_ms) = (s.shard, s.tick_ms, s.capacity, s.wanted_ms)
                    AND l.time_ms > l.wanted_ms
                ORDER BY 1 DESC LIMIT 1
            ), 0), s.capacity
            FROM start s
            UNION ALL
            SELECT p.time_ms + s.tick_ms, coalesce((
                SELECT l.sequence + 1 FROM api.snowflake_backfill_ledger l
                WHERE (l.shard_id, l.tick_ms, l.capacity, l.time_ms) = (s.shard, s.tick_ms, s.capacity, p.time_ms + s.tick_ms)
                ORDER BY l.sequence DESC LIMIT 1
            ), 0)
            FROM probe p, start s WHERE p.sequence >= s.capacity
        ), recorded AS (
            INSERT INTO api.snowflake_backfill_ledger AS l (time_ms, wanted_ms, shard_id, tick_ms, capacity, sequence)
            SELECT p.time_ms, s.wanted_ms, s.shard, s.tick_ms, s.capacity, p.sequence
            FROM probe p, start s WHERE p.sequence < s.capacity
            -- With an old snapshot, this turns a conflict into a serialization failure, which can be retried.
            ON CONFLICT DO NOTHING
            RETURNING api.snowflake_make(
                timestamptz 'epoch' + l.time_ms * interval '1 ms', l.shard_id::bigint, l.sequence::bigint, layout) AS id
        )
        -- GRANT ALL lets a role attach a trigger, which would run as a superuser. This filter comes after
        -- the table's lock and before the insert, and currtid2() tells whether the row is still the latest.
        SELECT id FROM recorded WHERE coalesce(
            (SELECT CASE WHEN NOT relhastriggers AND ctid = currtid2('pg_catalog.pg_class', ctid) THEN true
                WHEN relhastriggers THEN core.refuse_ledger(true) END
             FROM pg_class WHERE oid = 'api.snowflake_backfill_ledger'::regclass),
            (SELECT core.refuse_ledger(false)));
    END
    $create$;
END
$$;

-- An upgrade gives that body to a ledger that exists already.
SELECT tool.bind_ledger() WHERE pg_relation_filenode(to_regclass('api.snowflake_backfill_ledger')) IS NOT NULL;
