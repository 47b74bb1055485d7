-- Whether the next keys have partitions, and whether those keep their table's secrets.

-- The tables that are partitioned by the range of a key whose default holds the time.
CREATE OR REPLACE FUNCTION tool.growing_tables() RETURNS TABLE (tbl regclass, key_type text, layout api.snowflake_layout)
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT tbl, key_type, tool.layout_of(key)
    FROM tool.range_keys() JOIN pg_class ON oid = tbl, LATERAL (VALUES ((tbl::oid, number)::record.column)) AS one (key)
    WHERE NOT pg_is_other_temp_schema(relnamespace) AND tool.can_see(tbl)
        AND (tool.issues(key, NULL) OR tool.default_text(key) ~ '\m(uuid_v7|uuidv7|gen_ulid)\(\)')
        -- Under a range, it may be an old partition, which gets no new rows.
        AND NOT EXISTS (SELECT FROM pg_partition_ancestors(tbl) JOIN pg_partitioned_table ON partrelid = relid
            WHERE relid <> tbl AND partstrat = 'r');
$$;

-- The partition that holds a key, and those that follow it without a gap: the last one's span of time.
CREATE OR REPLACE FUNCTION tool.end_of_cover(tbl regclass, key_type text, layout api.snowflake_layout, bound text)
    RETURNS TABLE (from_time timestamptz, to_time timestamptz)
    LANGUAGE sql STABLE @reader@ AS $$
    WITH ahead AS (
        SELECT low COLLATE "C", high, lead(low) OVER (ORDER BY low COLLATE "C") AS next_low
        FROM tool.partition_ranges(tbl, key_type) WHERE high COLLATE "C" > bound
    )
    SELECT tool.bound_time(key_type, low, layout), tool.bound_time(key_type, high, layout)
    FROM ahead WHERE (SELECT min(low) FROM ahead) <= bound AND next_low IS DISTINCT FROM high
    ORDER BY low LIMIT 1;
$$;

-- The findings of the check partitions.
CREATE OR REPLACE FUNCTION tool.partition_findings() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql VOLATILE @path@ AS $$
    WITH next_key AS MATERIALIZED (
        SELECT tbl, key_type, layout, partdefid <> 0 AS has_default,
            clock_timestamp() + CASE key_type WHEN 'bigint' THEN clock_behind_ms + lead_ms ELSE 0 END * interval '1 ms' AS at
        FROM tool.growing_tables() JOIN pg_partitioned_table ON partrelid = tbl, api.snowflake_status
    ), issuable AS MATERIALIZED (
        SELECT next_key.* FROM next_key, api.snowflake_layout_info(layout)
        WHERE key_type <> 'bigint' OR at >= starts_at AND at < ends_at
    ), cover AS (
        SELECT tbl, at, has_default, is_covered, to_time AS ends_at,
            CASE WHEN isfinite(from_time) AND isfinite(to_time) THEN to_time - from_time ELSE '1 day' END AS step
        FROM issuable LEFT JOIN LATERAL (
            SELECT true AS is_covered, * FROM tool.end_of_cover(tbl, key_type, layout, tool.bound(key_type, at, layout))
        ) AS last ON true
    ), lacking AS (
        -- Today's rows may be in the default partition already, so start after them.
        SELECT *, coalesce(ends_at, date_trunc('day', at) + CASE WHEN has_default THEN step ELSE '0' END) AS start
        FROM cover WHERE is_covered IS NULL OR ends_at < at + step
    )
    SELECT 'partitions', CASE WHEN is_covered OR has_default THEN 'warning' ELSE 'critical' END,
        CASE WHEN is_covered THEN format('the partitions of %s end at %s', tbl, ends_at)
            WHEN has_default THEN format('new rows of %s go to its default partition', tbl)
            ELSE format('%s has no partition for its next key', tbl) END,
        format('Schedule this, or run: SELECT %s.snowflake_create_partitions(%L, %L, %L, %L);',
            '@extschema@', tbl, start, start + 7 * step, step)
    FROM lacking
    UNION ALL
    SELECT 'partitions', 'critical',
        tool.listing(format('These partitions of %s can be reached past its row security or its grants', tbl),
            array_agg(part::text ORDER BY part::text)),
        format('As their owner, run: %s;', array_to_string((array_agg(array_to_string(cure, '; ') ORDER BY part::text))[1:100], '; '))
    FROM tool.open_partitions() WHERE is_in_reach AND tool.can_see(tbl) GROUP BY tbl;
$$;
