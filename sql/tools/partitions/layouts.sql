-- In which layout a partition's bounds were made. The same numbers are years apart in two layouts, and a
-- column's default tells only of today's. So each partition that we make has a line in its comment, which
-- dumps carry. The line repeats the bounds, and so lapses if the table is attached with others.

-- The start of that line, before the layout. Stored comments depend on it: never change it.
CREATE OR REPLACE FUNCTION tool.layout_note(low bigint, high bigint) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN 'snowflake_id: keys from ' || low::text || ' to ' || high::text || ' have layout ';

-- A column, and all whose defaults may fill it: those that it references, and those of the tables above it.
CREATE OR REPLACE FUNCTION tool.key_sources(key record.range_key) RETURNS SETOF record.column
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH RECURSIVE source (relation, number) AS (
        SELECT key.tbl::oid, key.number
        UNION
        SELECT next.* FROM source, LATERAL (
            SELECT confrelid, confkey[array_position(conkey, number)] FROM pg_constraint
            WHERE conrelid = relation AND number = ANY (conkey) AND contype = 'f' AND conparentid = 0
            UNION ALL
            SELECT above.attrelid, above.attnum FROM pg_attribute own JOIN pg_inherits ON inhrelid = own.attrelid
            JOIN pg_attribute above ON (above.attrelid, above.attname) = (inhparent, own.attname)
            WHERE (own.attrelid, own.attnum) = (relation, number)
        ) AS next
    )
    TABLE source;
$$;

-- Checks that a table is partitioned by a key, and gathers what is said of that key's layout.
CREATE OR REPLACE FUNCTION tool.range_key_of(parent regclass, stated api.snowflake_layout) RETURNS record.range_key
    LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
DECLARE
    key record.range_key;
    declared api.snowflake_layout[];
BEGIN
    SELECT tbl, number, col, key_type, tool.spelled(stated), NULL INTO key FROM tool.range_keys() WHERE tbl = parent;
    PERFORM tool.require(FOUND, '22023',
        format('%s is not partitioned by the range of one bigint, uuid or ulid column', coalesce(parent::text, 'null')),
        'Create it with PARTITION BY RANGE (id).');

    declared := ARRAY(
        SELECT DISTINCT tool.layout_of(source)::text FROM tool.key_sources(key) AS source
        WHERE tool.layout_of(source) IS NOT NULL OR tool.issues(source, NULL));
    key.declared := CASE WHEN cardinality(declared) = 1 THEN declared[1] END;
    PERFORM tool.require(cardinality(declared) = 0 OR coalesce(key.stated, key.declared) IS NOT NULL, '22023',
        format('the layout of %s.%I cannot be read from its default', key.tbl, key.col), 'Pass it as the last argument.');
    RETURN key;
END
$$;

-- The layout in which a partition's bounds are known to have been made, or NULL.
CREATE OR REPLACE FUNCTION tool.bounds_layout(key record.range_key, part regclass, low text, high text) RETURNS api.snowflake_layout
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    note text;
    noted text;
    named_time text;
BEGIN
    IF low = '' OR high = '~' THEN
        RETURN NULL;
    END IF;
    note := tool.layout_note(low::bigint, high::bigint);
    SELECT substr(line, length(note) + 1) INTO noted
    FROM string_to_table(obj_description(part, 'pg_class'), E'\n') AS line WHERE starts_with(line, note) LIMIT 1;
    IF FOUND THEN
        RETURN tool.spelled(noted::api.snowflake_layout);
    END IF;

    -- Earlier releases left no note, but their names tell the first second, and only one layout agrees with that.
    SELECT parts[1] || coalesce(parts[2], '_000000') INTO named_time
    FROM pg_class, regexp_match(relname, '_p(\d{8})(_\d{6})?(?:_\d{1,3})?$') AS parts WHERE oid = part;
    RETURN (
        SELECT candidate FROM (
            SELECT key.declared
            UNION ALL
            -- They also took 'twitter' for granted, whatever the keys were, unless the default named a layout.
            SELECT layout FROM api.snowflake_layouts WHERE name <> 'twitter' OR key.declared IS NOT NULL
        ) AS candidates (candidate), tool.bound_time(key.key_type, low, candidate) AS at
        WHERE named_time IN (to_char(at, 'YYYYMMDD_HH24MISS'), to_char(at AT TIME ZONE 'UTC', 'YYYYMMDD_HH24MISS'))
        LIMIT 1);
END
$$;

-- A table's partitions but for the default one, in order. Where made_in is NULL, the times of a bigint key
-- are only a reading in the layout that is stated or declared.
CREATE OR REPLACE FUNCTION tool.dated_partitions(key record.range_key) RETURNS TABLE (
    part regclass, low text, high text, made_in api.snowflake_layout, from_time timestamptz, to_time timestamptz
) LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH partition AS MATERIALIZED (
        SELECT *, CASE key.key_type WHEN 'bigint' THEN tool.bounds_layout(key, part, low, high) END AS made_in
        FROM tool.partition_ranges(key.tbl, key.key_type)
    ), read_as AS (
        -- The round ranges of a serial, such as 2^30 to 2^31, would pass for the first moments of an epoch.
        SELECT *, coalesce(made_in, CASE WHEN low COLLATE "C" > counters_end THEN presumed END) AS low_layout,
            coalesce(made_in, CASE WHEN high COLLATE "C" > counters_end THEN presumed END) AS high_layout
        FROM partition, lpad(tool.counter_limit()::text, 19, '0') AS counters_end, coalesce(key.stated, key.declared) AS presumed
    )
    SELECT part, low, high, made_in, tool.bound_time(key.key_type, low, low_layout), tool.bound_time(key.key_type, high, high_layout)
    FROM read_as ORDER BY low COLLATE "C";
$$;

-- A table's partitions, with their spans of time.
CREATE OR REPLACE FUNCTION tool.partitions(tbl regclass, layout api.snowflake_layout)
    RETURNS TABLE (partition regclass, from_time timestamptz, to_time timestamptz)
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT part, from_time, to_time FROM tool.dated_partitions(tool.range_key_of(tbl, layout))
    UNION ALL
    SELECT partdefid::regclass, NULL, NULL FROM pg_partitioned_table WHERE partrelid = tbl AND partdefid <> 0;
$$;
