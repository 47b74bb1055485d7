-- What snowflake_health() on the coordinator finds on the other nodes, and between them.

-- The ranges of snowflake_id.logical_shards.
CREATE OR REPLACE FUNCTION tool.logical_shards() RETURNS TABLE (first bigint, last bigint)
    LANGUAGE c STABLE STRICT PARALLEL RESTRICTED ROWS 1 AS 'MODULE_PATHNAME', 'snowflake_logical_shards_wrapper';

-- The snowflake columns of Citus tables that the caller can see, as this node defines them.
CREATE OR REPLACE FUNCTION tool.citus_key_columns()
    RETURNS TABLE (tbl regclass, col name, layout api.snowflake_layout, uses_own_shard boolean)
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT tbl, col, layout, uses_own_shard FROM tool.key_columns() WHERE tool.is_citus_table(tbl) AND tool.can_see(tbl);
$$;

-- The answer to 'state'.
CREATE OR REPLACE FUNCTION tool.node_state() RETURNS jsonb
    LANGUAGE sql VOLATILE @path@ AS $$
    WITH checked AS MATERIALIZED (
        SELECT coalesce(jsonb_agg(c), '[]') AS findings FROM core.server_checks() c WHERE status <> 'ok'
    )
    SELECT jsonb_build_object('findings', findings, 'clock', clock_timestamp(), 'shard', shard_id,
        'shards', (SELECT range_agg(int8range(first, last, '[]'))::text FROM (
            SELECT * FROM tool.logical_shards() UNION ALL SELECT shard_id, shard_id WHERE shard_id IS NOT NULL) AS owned),
        'keys', (SELECT coalesce(jsonb_agg(jsonb_build_object('tbl', tbl, 'col', col, 'layout', layout)), '[]')
            FROM tool.citus_key_columns()))
    FROM checked, api.snowflake_status;
$$;

-- The findings about a cluster; none but on its coordinator.
CREATE OR REPLACE FUNCTION tool.cluster_findings() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    asked_at CONSTANT timestamptz := clock_timestamp();
    tolerance CONSTANT interval := '1 s';
BEGIN
    IF NOT tool.is_coordinator() THEN
        RETURN;
    END IF;
    RETURN QUERY WITH state AS MATERIALIZED (
        SELECT node, failure, it.*, ordinality AS place, ordinality > 1 AS is_worker
        FROM tool.ask_nodes('state', '{}') WITH ORDINALITY
        LEFT JOIN LATERAL jsonb_to_record(answer)
            AS it (findings jsonb, clock timestamptz, shard bigint, shards int8multirange, keys jsonb) ON true
    ), key AS MATERIALIZED (
        SELECT * FROM tool.citus_key_columns()
    ), theirs AS (
        SELECT node, it.* FROM state, jsonb_to_recordset(keys) AS it (tbl text, col name, layout text)
    )
    SELECT 'shard', 'critical', format('%s gave no answer, so its shard and clock are not known: %s', node, failure),
        'Start it, or take it out of the cluster with citus_disable_node(). It needs the same version of snowflake_id.'
    FROM state WHERE failure IS NOT NULL
    UNION ALL
    SELECT it.check_name, it.status, format('%s: %s', node, it.detail), format('On %s: %s', node, it.hint)
    FROM state, jsonb_to_recordset(findings) AS it (check_name text, status text, detail text, hint text) WHERE is_worker
    UNION ALL
    SELECT 'shared_shard', 'critical', format('%s and %s both issue in shard %s', a.node, b.node, lower(a.shards * b.shards)),
        'Remove snowflake_id.shard_id and logical_shards from the configuration that the nodes share, give all the same '
        'citus_first_shard, and reload. Keys that both have issued may clash: look for them with GROUP BY ... HAVING count(*) > 1.'
    FROM state a JOIN state b ON a.place < b.place AND a.shards && b.shards
    UNION ALL
    SELECT 'layout_shard', 'critical', format('shard %s of %s does not fit the layout of %s.%I', shard, node, tbl, col),
        format('Use a layout with more shards, or give that node one from 0 to %s: see "When the numbers run out" in the manual.',
            info.shards - 1)
    FROM state, key, api.snowflake_layout_info(layout) AS info WHERE is_worker AND uses_own_shard AND shard >= info.shards
    UNION ALL
    SELECT 'clock', 'warning', format('the clock of %s reads %s, and the coordinator''s %s', node, clock, asked_at),
        'Set both by NTP. IDs stay unique, but those of different nodes sort by their own clocks.'
    FROM state WHERE clock NOT BETWEEN asked_at - tolerance AND clock_timestamp() + tolerance
    UNION ALL
    SELECT 'old_sequence', 'warning', format('%s issues snowflakes for %s.%I, but the coordinator does not', node, tbl, col),
        format('An adoption was cut short. To finish it, run: SELECT %s(%L, %L, %L);', 'api.snowflake_adopt', tbl, col, layout)
    FROM theirs WHERE (tbl, col) NOT IN (SELECT tbl::text, col FROM key)
    UNION ALL
    SELECT 'shared_shard', 'critical', format('%s issues %s.%I in layout %s, which the coordinator does not', node, tbl, col, layout),
        'The IDs of two layouts can be equal. Stop the writers, and give the column the same default on every node.'
    FROM theirs WHERE (tbl, col) IN (SELECT tbl::text, col FROM key)
        AND (tbl, col, layout) NOT IN (SELECT tbl::text, col, layout::text FROM key);
END
$$;
