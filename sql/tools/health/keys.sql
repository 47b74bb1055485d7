-- Whether columns have room for their next keys.

-- The findings of the checks layout_lifetime, layout_shard and column_width.
CREATE OR REPLACE FUNCTION tool.layout_findings() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql VOLATILE @path@ AS $$
    WITH key AS MATERIALIZED (
        SELECT tbl, col, atttypid, atttypmod, layout, uses_own_shard, info.*
        FROM tool.key_columns() JOIN pg_attribute ON (attrelid, attnum) = (tbl, number), api.snowflake_layout_info(layout) AS info
        WHERE tool.can_see(tbl)
    )
    SELECT 'layout_lifetime', CASE WHEN ends_at <= now() THEN 'critical' ELSE 'warning' END,
        format('the layout of %s.%I ends at %s', tbl, col, ends_at), tool.lifetime_cure(tbl, col, layout)
    FROM key WHERE ends_at < now() + interval '5 years'
    UNION ALL
    SELECT 'layout_lifetime', 'critical', format('the epoch of %s.%I follows the clock, so its IDs repeat', tbl, col),
        'Give snowflake_layout_since() a literal with its zone, such as ''2026-01-01 00:00Z''.'
    FROM tool.key_columns() WHERE layout IS NULL AND tool.can_see(tbl) AND EXISTS (
        SELECT FROM tool.written_calls(tool.default_text((tbl::oid, number)::record.column))
        WHERE starts_with(name, 'snowflake_layout') AND arguments[1] ~* '\m(now\(|current_(date|time)|localtime|\w+_timestamp\(\))')
    UNION ALL
    SELECT 'layout_shard', 'critical', format('shard %s does not fit the layout of %s.%I', server.shard_id, tbl, col),
        format('Give this server a shard from 0 to %s, with %s.', shards - 1, tool.shard_source())
    FROM key, api.snowflake_status server WHERE server.shard_id >= shards AND uses_own_shard
    UNION ALL
    SELECT 'column_width', 'critical',
        format('%s.%I is %s, too narrow for a snowflake', tbl, col, format_type(atttypid, atttypmod)),
        CASE WHEN atttypid IN ('smallint'::regtype, 'integer'::regtype) AND layout IS NOT NULL
            THEN format('Run: SELECT %s.snowflake_adopt(%L, %L, %L);', '@extschema@', tbl, col, layout)
            ELSE format('Run: ALTER TABLE %s ALTER COLUMN %I TYPE bigint;', tbl, col)
        END
    FROM key WHERE CASE tool.base_type(atttypid)::text
        WHEN 'double precision' THEN time_bits + shard_bits + sequence_bits > 53
        -- numeric packs its precision and scale into the modifier.
        WHEN 'numeric' THEN atttypmod >= 4 AND ((atttypmod - 4) >> 16) - ((atttypmod - 4) & 1023) < 19
        ELSE tool.base_type(atttypid)::text IN ('smallint', 'integer', 'real')
    END;
$$;

-- What to do about a layout that is near its end. Its keys are then near its highest, so only more bits
-- for the time can follow them. That also leaves the meaning of every old key as it is.
CREATE OR REPLACE FUNCTION tool.lifetime_cure(tbl regclass, col name, layout api.snowflake_layout) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT CASE WHEN (api.snowflake_layout_info(longer)).ends_at >= now() + interval '5 years'
        THEN format('Give its time the spare bits of a bigint, and run: SELECT %s.snowflake_adopt(%L, %L, %L);',
            '@extschema@', tbl, col, longer)
        ELSE 'No bigint can follow its keys for long. Move to a new key column, such as one of uuid_v7(). '
            'See "When a layout ends" in the manual.'
    END
    FROM api.snowflake_layout_info(layout), api.snowflake_layout(
        epoch_ms, 63 - shard_bits - sequence_bits, shard_bits, sequence_bits, tick_ms, datacenter_bits, sequence_first) AS longer;
$$;

-- The sequence that a default names as text, or that a function of the default draws from.
CREATE OR REPLACE FUNCTION tool.sequence_behind(key record.column) RETURNS oid
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH code (body) AS (
        SELECT tool.default_text(key) COLLATE "C"
        UNION ALL
        SELECT tool.body(p) FROM tool.default_needs(key.relation, key.number) JOIN pg_proc p ON (refclassid, refobjid) = (p.tableoid, p.oid)
        WHERE tool.is_users(p)
    )
    SELECT s.oid FROM code, regexp_matches(body, $re$nextval\s*\(+'(?:([^']+)\.)?([^'.]+)'$re$, 'gi') AS named, pg_class s, pg_class own
    WHERE s.relname = btrim(named[2], '"')::name AND s.relkind = 'S' AND own.oid = key.relation
        AND (named[1] IS NULL OR s.relnamespace::regnamespace::text = named[1])
    ORDER BY s.relnamespace <> own.relnamespace LIMIT 1;
$$;

-- The findings of the checks key_overflow and old_sequence.
CREATE OR REPLACE FUNCTION tool.key_findings() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql STABLE @reader@ AS $$
    WITH drawn AS MATERIALIZED (
        -- A bigint that is worked out from a sequence may use only a part of it, and let it cycle.
        SELECT tbl, col, type, is_key, key, coalesce(sequence, CASE WHEN source = 'sequence'
            OR source = 'other' AND tool.highest_value(key) < 1e18 THEN tool.sequence_behind(key) END) AS sequence
        FROM tool.generated_columns(), LATERAL (VALUES ((tbl::oid, number)::record.column)) AS one (key)
    ), counted AS MATERIALIZED (
        SELECT *, tool.percent_counted(sequence, key) AS used FROM drawn
        -- A standby has no value of an unlogged sequence.
        WHERE sequence IS NOT NULL AND NOT (pg_is_in_recovery() AND (SELECT relpersistence = 'u' FROM pg_class WHERE oid = sequence))
    )
    SELECT 'key_overflow', CASE WHEN used >= 95 THEN 'critical' ELSE 'warning' END,
        format('%s.%I has used %s%% of its range', tbl, col, round(used, 1)),
        CASE WHEN tool.base_type(type::oid) = 'numeric'::regtype THEN format('Run: ALTER TABLE %s ALTER COLUMN %I TYPE bigint;', tbl, col)
            ELSE format('See the manual on existing tables, or run: SELECT %s.%s(%L, %L);', '@extschema@',
                CASE WHEN is_key THEN 'snowflake_adopt' ELSE 'snowflake_widen' END, tbl, col) END
    FROM counted WHERE used > 75
    UNION ALL
    SELECT 'key_overflow', 'warning',
        tool.listing('Passed over, as locked or not readable',
            array_agg(sequence::regclass::text ORDER BY sequence::regclass::text)),
        format('Unless they were only locked, as their owner run: GRANT SELECT ON SEQUENCE %s TO %I;',
            array_to_string((array_agg(sequence::regclass::text ORDER BY sequence::regclass::text))[1:100], ', '), current_user)
    FROM counted WHERE used IS NULL HAVING count(*) > 0
    UNION ALL
    SELECT 'old_sequence', 'warning',
        format('%s.%I is a snowflake key, but its old sequence %s still answers', tbl, col, sequence::regclass),
        format('Old code gets wrong keys from it. To drop it, run: SELECT %s.snowflake_adopt(%L, %L);', '@extschema@', tbl, col)
    FROM tool.old_sequences(
        ARRAY(SELECT (tbl::oid, number)::record.column FROM tool.key_columns() WHERE tool.can_see(tbl)), '{}');
$$;
