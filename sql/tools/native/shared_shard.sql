-- The check shared_shard. src/core/generator/gaps.rs says how it knows another server's key.

-- The latest key of this server's shards that it did not issue, in a table and in each descendant.
CREATE OR REPLACE FUNCTION tool.keys_from_elsewhere(
    tbl oid, number smallint, layout api.snowflake_layout, since timestamptz, is_replicated boolean
) RETURNS TABLE (relation oid, key bigint, passed_over text)
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'snowflake_keys_from_elsewhere_wrapper';

-- The row of the check shared_shard.
CREATE OR REPLACE FUNCTION tool.shared_shard_check(OUT status text, OUT detail text, OUT hint text)
    LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    -- Before the last reload, the shard may have been another server's by right. Before the last crash, which resets
    -- the statistics, it was an earlier run's, whose IDs ran up to half a second ahead.
    since CONSTANT timestamptz := greatest(pg_conf_load_time(), pg_stat_get_bgwriter_stat_reset_time() + interval '500 ms',
        clock_timestamp() - interval '1 hour');
    is_subscriber CONSTANT boolean := EXISTS (SELECT FROM pg_subscription_rel);
    arrived text;
    unread text;
    query text;
BEGIN
    status := 'ok';
    IF pg_is_in_recovery() THEN
        detail := 'A standby issues no IDs.';
        RETURN;
    END IF;
    WITH key_column AS MATERIALIZED (
        SELECT * FROM tool.key_columns() WHERE tool.can_see(tbl)
    ), found AS (
        SELECT format('%s.%I', relation::regclass, col) AS place, api.snowflake_shard(key, layout) AS shard, *
        FROM key_column, tool.keys_from_elsewhere(tbl, number, layout, since, is_subscriber)
    )
    SELECT tool.listing('Another server issues in this server''s shard',
            array_agg(DISTINCT format('%s holds %s, of shard %s', place, key, shard)) FILTER (WHERE key IS NOT NULL)),
        tool.listing('Passed over', array_agg(DISTINCT format('%s (%s)', place, passed_over)) FILTER (WHERE passed_over IS NOT NULL)),
        min(format('SELECT * FROM %s WHERE %s(%I, %L) = %s ORDER BY %3$I DESC;', tbl, 'api.snowflake_shard', col, layout, shard))
            FILTER (WHERE key IS NOT NULL),
        tool.cure_for_unread(array_agg(passed_over))
    INTO arrived, unread, query, hint FROM found;
    detail := concat_ws(' ', coalesce(arrived, 'No key that was read came from another server in this one''s shards.'), unread);
    IF arrived IS NOT NULL THEN
        status := 'critical';
        hint := 'Give this server a shard that no other has: call snowflake_set_shard() or change its entry in snowflake_id.shard_map, '
            'or take the shard off snowflake_id.logical_shards, and reload. If the other server has stopped for good, as in a '
            'switch-over, call snowflake_catch_up() instead. Rows of that shard which were made since the copy may clash. '
            'To compare them, on each server and for each table run: ' || query;
    ELSIF hint IS NOT NULL THEN
        status := 'warning';
    END IF;
END
$$;

-- The checks of the tables that only this edition has.
CREATE OR REPLACE FUNCTION tool.edition_checks() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT 'shared_shard', * FROM tool.shared_shard_check();
$$;
