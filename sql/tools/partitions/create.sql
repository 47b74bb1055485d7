-- Making partitions. CREATE TABLE ... PARTITION OF would lock the parent against everyone, so each is
-- made apart and then attached.

-- Creates the missing partitions for a span of time, and returns all that cover it.
CREATE OR REPLACE FUNCTION tool.create_partitions(
    tbl regclass, from_time timestamptz, to_time timestamptz, step interval, layout api.snowflake_layout
) RETURNS SETOF regclass LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    key record.range_key;
    times timestamptz[];
    bounds text[];
BEGIN
    PERFORM tool.require(num_nulls(tbl, from_time, to_time, step) = 0, '22023',
        'only the layout of snowflake_create_partitions() may be null', 'Pass a value for each other argument.');
    key := tool.range_key_of(tbl, layout);
    PERFORM tool.require_reach('cannot create partitions'), tool.use_one_connection() WHERE tool.is_citus_table(tbl);
    layout := tool.layout_to_create_in(key);

    -- Two calls at once must not both find the same gap. This mode stops no reader or writer.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
    times := tool.step_starts(coalesce(latest.step_origin(key, from_time, step), from_time), from_time, to_time, step);
    bounds := ARRAY(SELECT tool.bound(key.key_type, at, layout) FROM unnest(times) AS at);
    PERFORM tool.require(count(DISTINCT bound) = count(*), '22023',
        format('step %s is shorter than a tick of the key', step), 'Give a longer step.')
    FROM unnest(bounds) AS bound;

    IF EXISTS (SELECT FROM latest.gaps(tbl, key.key_type, bounds)) THEN
        PERFORM tool.fill_gaps(key, layout, times, bounds);
    END IF;
    RETURN QUERY SELECT part FROM latest.partition_ranges(tbl, key.key_type)
        WHERE high COLLATE "C" > bounds[1] AND low COLLATE "C" < bounds[cardinality(bounds)] ORDER BY low COLLATE "C";
END
$$;

-- The layout that was passed, or else the column's, or else that of the highest partition whose layout is known.
CREATE OR REPLACE FUNCTION tool.layout_to_create_in(key record.range_key) RETURNS api.snowflake_layout
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    layout CONSTANT api.snowflake_layout := coalesce(key.stated, key.declared,
        (SELECT made_in FROM tool.dated_partitions(key) WHERE made_in IS NOT NULL ORDER BY low COLLATE "C" DESC LIMIT 1));
BEGIN
    PERFORM tool.require(layout IS NOT NULL OR key.key_type <> 'bigint', '22023',
        format('the layout of %s.%I is not known, as its default names none', key.tbl, key.col),
        'Pass the layout of its keys as the last argument, such as layout => ''twitter''.');
    RETURN layout;
END
$$;

-- The start of the nearest partition that is one step long, or NULL.
CREATE OR REPLACE FUNCTION tool.step_origin(key record.range_key, near timestamptz, step interval) RETURNS timestamptz
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT from_time FROM tool.dated_partitions(key) WHERE isfinite(from_time) AND from_time + step = to_time
    ORDER BY abs(extract(epoch FROM from_time) - extract(epoch FROM near)), from_time LIMIT 1;
$$;

-- The bounds of the steps that cover a span. Each counts from the origin: adding a month to the last would drift after February.
CREATE OR REPLACE FUNCTION tool.step_starts(origin timestamptz, from_time timestamptz, to_time timestamptz, step interval)
    RETURNS timestamptz[] LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    most CONSTANT integer := 10000;
    steps bigint;
    times timestamptz[] := '{}';
BEGIN
    PERFORM tool.require(isfinite(from_time) AND isfinite(to_time) AND from_time < to_time, '22023',
        format('there is no finite span from %s to %s', from_time, to_time), 'Give a from_time that lies before to_time.');
    PERFORM tool.require(step > '0' AND step::text !~ '-', '22023', format('step %s does not move forward', step),
        'Give a step with no negative part, such as ''1 day''.');
    -- Days and months differ in length, so this is a guess. It is then moved to the last step that begins by from_time.
    steps := floor(extract(epoch FROM from_time - origin) / extract(epoch FROM step));
    WHILE origin + step * steps < from_time LOOP
        steps := steps + 1;
    END LOOP;
    WHILE origin + step * steps > from_time LOOP
        steps := steps - 1;
    END LOOP;
    LOOP
        times := times || (origin + step * steps);
        EXIT WHEN times[cardinality(times)] >= to_time;
        IF cardinality(times) > most THEN
            RAISE invalid_parameter_value USING MESSAGE = format('step %s would make over %s partitions', step, most),
                HINT = 'Give a longer step or a shorter span.';
        END IF;
        steps := steps + 1;
    END LOOP;
    RETURN times;
END
$$;

-- The parts of these steps that no partition covers.
CREATE OR REPLACE FUNCTION tool.gaps(tbl regclass, key_type text, bounds text[]) RETURNS TABLE (low text, high text, step integer)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    -- Cut the span at every step and at every existing bound; the gaps are the pieces that lie in no partition.
    WITH cut (bound, step, opens) AS (
        SELECT bound, step::integer, 0 FROM unnest(bounds) WITH ORDINALITY AS steps (bound, step)
        UNION ALL
        SELECT edge.bound, NULL, edge.opens
        FROM tool.partition_ranges(tbl, key_type), LATERAL (VALUES (low, 1), (high, -1)) AS edge (bound, opens)
    ), piece AS (
        SELECT bound COLLATE "C" AS low, lead(bound) OVER in_order AS high,
            max(max(step)) OVER in_order AS step, sum(sum(opens)) OVER in_order AS partitions
        FROM cut GROUP BY bound WINDOW in_order AS (ORDER BY bound COLLATE "C")
    )
    SELECT low, high, step FROM piece WHERE partitions = 0 AND step < cardinality(bounds) ORDER BY low;
$$;

-- Makes a partition for each gap in these steps, once all that attaching would wait for is locked.
CREATE OR REPLACE FUNCTION tool.fill_gaps(key record.range_key, layout api.snowflake_layout, times timestamptz[], bounds text[])
    RETURNS void LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    name_format CONSTANT text := (
        SELECT CASE WHEN bool_and(at::time = '00:00') THEN '"_p"YYYYMMDD' ELSE '"_p"YYYYMMDD_HH24MISS' END FROM unnest(times) AS at);
    has_default CONSTANT boolean := (SELECT partdefid <> 0 FROM pg_partitioned_table WHERE partrelid = key.tbl);
BEGIN
    PERFORM tool.with_locks(CASE WHEN has_default THEN 'ACCESS EXCLUSIVE' ELSE 'SHARE ROW EXCLUSIVE' END, '100 ms',
        'latest.partition_neighbours(($1).tbl)',
        format('(SELECT count(tool.add_partition($1, %L, low, high, (%L::text[])[step])) FROM latest.gaps(($1).tbl, ($1).key_type, $2))',
            layout, ARRAY(SELECT to_char(unnest(times), name_format))), key, bounds);
END
$$;

-- Makes and attaches one partition.
CREATE OR REPLACE FUNCTION tool.add_partition(key record.range_key, layout api.snowflake_layout, low text, high text, suffix text)
    RETURNS void LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    part CONSTANT text := tool.name_beside(key.tbl, suffix);
    parent record;
    statement text;
    holder text;
BEGIN
    SELECT relowner::regrole AS owner, amname, spcname INTO parent
    FROM pg_class c LEFT JOIN pg_am a ON a.oid = relam LEFT JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = key.tbl;
    EXECUTE format('CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING GENERATED INCLUDING STORAGE '
        'INCLUDING COMPRESSION) %s %s',
        part, key.tbl, 'USING ' || quote_ident(parent.amname), 'TABLESPACE ' || quote_ident(parent.spcname));
    EXECUTE format('ALTER TABLE %s OWNER TO %s', part, parent.owner);
    EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%L) TO (%L)', key.tbl, part, low, high);
    IF key.key_type = 'bigint' THEN
        EXECUTE format('COMMENT ON TABLE %s IS %L', part, tool.layout_note(low::bigint, high::bigint) || layout::text);
    END IF;
    FOR statement IN SELECT latest.like_parent_sql(key.tbl, part::regclass) LOOP
        EXECUTE statement;
    END LOOP;
EXCEPTION WHEN check_violation THEN
    GET STACKED DIAGNOSTICS holder = TABLE_NAME;
    RAISE check_violation USING
        MESSAGE = format('cannot make %s: the default partition %I holds rows that belong in it', part, holder),
        HINT = 'Nothing was changed. Start at a later time, or move those rows: see "Rows in the default partition" in the manual.';
END
$$;

-- Statements that give a new partition what PostgreSQL does not pass on from its parent.
CREATE OR REPLACE FUNCTION tool.like_parent_sql(tbl regclass, part regclass) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH identity (kind) AS (
        SELECT CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' END FROM pg_class WHERE oid = tbl
        UNION ALL
        SELECT 'USING INDEX ' || quote_ident(relname)
        FROM pg_index own JOIN pg_class c ON c.oid = own.indexrelid JOIN pg_inherits ON inhrelid = c.oid
        JOIN pg_index parent ON parent.indexrelid = inhparent
        WHERE own.indrelid = part AND parent.indisreplident
    )
    SELECT format('ALTER TABLE %s REPLICA IDENTITY %s', part, kind) FROM identity WHERE kind IS NOT NULL
    UNION ALL
    SELECT tool.row_security_sql(part)
    UNION ALL
    SELECT sql FROM tool.excess_rights(part, tbl);
$$;
