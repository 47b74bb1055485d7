-- How much room the generated keys have left.

-- Where a sequence stands; NULL if it is locked, or cannot be read.
CREATE OR REPLACE FUNCTION tool.sequence_state(sequence oid, OUT last_value bigint, OUT is_called boolean)
    LANGUAGE plpgsql STABLE STRICT SET lock_timeout = '50ms' @reader@ AS $$
#variable_conflict use_column
BEGIN
    -- The function hides a value that RESTART or setval(..., false) has set, but needs less privilege.
    IF has_sequence_privilege(sequence, 'SELECT') THEN
        EXECUTE format('SELECT last_value, is_called FROM %s', sequence::regclass) INTO last_value, is_called;
    ELSIF has_sequence_privilege(sequence, 'USAGE') THEN
        last_value := pg_sequence_last_value(sequence);
        is_called := last_value IS NOT NULL;
    END IF;
    -- The error lets go of the lock.
    RAISE SQLSTATE 'SFUND';
EXCEPTION WHEN SQLSTATE 'SFUND' OR lock_not_available OR syntax_error_or_access_rule_violation OR feature_not_supported THEN
    RETURN;
END
$$;

-- The highest whole number that a column can hold; NULL for a numeric with no limit.
CREATE OR REPLACE FUNCTION tool.highest_value(key record.column) RETURNS numeric
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH RECURSIVE layer (type, modifier) AS (
        SELECT atttypid, atttypmod FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number)
        UNION ALL
        SELECT typbasetype, typtypmod FROM layer JOIN pg_type ON oid = type WHERE typtype = 'd'
    )
    SELECT min(CASE type::regtype::text
        WHEN 'smallint' THEN 32767 WHEN 'integer' THEN 2147483647 WHEN 'bigint' THEN 9223372036854775807
        WHEN 'numeric' THEN 10::numeric ^ (digits[1]::integer - digits[2]::integer) - 1
    END)
    FROM layer, regexp_match(format_type(type, modifier), '\((\d+),(-?\d+)\)') AS digits;
$$;

-- How far a sequence has come from its beginning towards its own end or its column's.
CREATE OR REPLACE FUNCTION tool.percent_counted(sequence oid, key record.column) RETURNS numeric
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT CASE WHEN high <= low THEN 100
        ELSE greatest(0, 100 * CASE WHEN seqincrement > 0 THEN here - low ELSE high - here END / (high - low)) END
    FROM pg_sequence, tool.sequence_state(sequence), tool.highest_value(key) AS highest,
        LATERAL (VALUES (greatest(seqmin, -highest - 1), coalesce(last_value, seqstart), least(seqmax, highest))) AS span (low, here, high)
    WHERE seqrelid = sequence AND is_called IS NOT NULL;
$$;

-- The generated keys that the caller can see.
CREATE OR REPLACE FUNCTION tool.keys()
    RETURNS TABLE (tbl regclass, col name, type regtype, source text, layout api.snowflake_layout, percent_used numeric)
    LANGUAGE sql STABLE @reader@ AS $$
    WITH key AS MATERIALIZED (
        SELECT *, CASE WHEN source IN ('snowflake', 'other') THEN tool.layout_of((tbl::oid, number)::record.column) END AS layout
        FROM tool.generated_columns() WHERE is_key
    )
    SELECT tbl, col, type, source, layout, round(coalesce(tool.percent_counted(sequence, (tbl::oid, number)::record.column), (
        SELECT 100 * extract(epoch FROM now() - starts_at) / extract(epoch FROM ends_at - starts_at)
        FROM api.snowflake_layout_info(layout) WHERE isfinite(ends_at))), 2)
    FROM key ORDER BY tbl::text, number;
$$;
