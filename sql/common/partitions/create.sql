-- Range partitions by the time inside a key.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_bound(key_type text, at timestamptz, layout @extschema@.snowflake_layout)
    RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE key_type
        WHEN 'uuid' THEN @extschema@.uuid_v7_min(at)::text
        WHEN 'ulid' THEN @extschema@.ulid_min(at)::text
        ELSE lpad(@extschema@.snowflake_make(at, 0::bigint, 0::bigint, layout)::text, 19, '0')
    END;
COMMENT ON FUNCTION @extschema@._snowflake_bound(text, timestamptz, @extschema@.snowflake_layout)
    IS 'internal: the first key of a time, as text that sorts like the key';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_partition_ranges(tbl regclass, key_type text)
    RETURNS TABLE (part regclass, low text, high text) LANGUAGE sql STABLE STRICT
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid::regclass, sortable[1], sortable[2]
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid,
        regexp_match(pg_get_expr(relpartbound, c.oid), '^FOR VALUES FROM \(''?(.*?)''?\) TO \(''?(.*?)''?\)$') AS bounds,
        LATERAL (SELECT ARRAY(
            SELECT CASE
                WHEN bound = 'MAXVALUE' THEN '~'
                WHEN bound = 'MINVALUE' OR starts_with(bound, '-') THEN ''
                WHEN key_type = 'bigint' THEN lpad(bound, 19, '0')
                ELSE bound
            END FROM unnest(bounds) AS bound
        )) AS converted (sortable)
    WHERE inhparent = tbl AND bounds IS NOT NULL;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_partition_ranges(regclass, text)
    IS 'internal: the bounds of a table''s partitions, as text that sorts like the key';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_step_times(from_time timestamptz, to_time timestamptz, step interval)
    RETURNS timestamptz[] LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most CONSTANT integer := 10000;
    times timestamptz[] := ARRAY[from_time];
    last timestamptz := from_time;
BEGIN
    PERFORM @extschema@._snowflake_require(isfinite(from_time) AND isfinite(to_time) AND from_time < to_time,
        '22023'::text, format('there is no finite span from %s to %s', from_time, to_time),
        'Give a from_time that lies before to_time.'::text);
    WHILE last < to_time LOOP
        IF cardinality(times) > most THEN
            RAISE invalid_parameter_value USING MESSAGE = format('step %s would make over %s partitions', step, most),
                HINT = 'Give a longer step or a shorter span.';
        END IF;
        -- From the start each time: adding a month to the last bound would drift after February.
        times := times || (from_time + step * cardinality(times));
        IF times[cardinality(times)] <= last THEN
            RAISE invalid_parameter_value USING MESSAGE = format('step %s does not move forward', step),
                HINT = 'Give a positive step, such as ''1 day''.';
        END IF;
        last := times[cardinality(times)];
    END LOOP;
    RETURN times;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_step_times(timestamptz, timestamptz, interval)
    IS 'internal: the bounds of the steps that cover a span';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_create_partitions(
    tbl regclass, from_time timestamptz, to_time timestamptz, step interval,
    layout @extschema@.snowflake_layout DEFAULT 'twitter'
) RETURNS SETOF regclass LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key_type text;
    owner regrole;
    times timestamptz[];
    bounds text[];
    name_format text;
    gap record;
    part text;
BEGIN
    PERFORM @extschema@._snowflake_require(num_nulls(tbl, from_time, to_time, step, layout) = 0, '22023'::text,
        'no argument of snowflake_create_partitions() may be null'::text, 'Pass a value for each.'::text);
    SELECT CASE @extschema@._snowflake_base_type(atttypid)
            WHEN 'bigint'::regtype THEN 'bigint'
            WHEN 'uuid'::regtype THEN 'uuid'
            WHEN '@extschema@.ulid'::regtype THEN 'ulid'
        END, relowner
    INTO key_type, owner
    FROM pg_partitioned_table JOIN pg_class c ON c.oid = partrelid
    JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
    WHERE partrelid = tbl AND partstrat = 'r' AND partnatts = 1;
    PERFORM @extschema@._snowflake_require(key_type IS NOT NULL, '22023'::text,
        format('%s is not partitioned by the range of one bigint, uuid or ulid column', tbl),
        'Create it with PARTITION BY RANGE (id).'::text);
    PERFORM @extschema@._snowflake_require_owner(tbl::oid);

    times := @extschema@._snowflake_step_times(from_time, to_time, step);
    bounds := ARRAY(SELECT @extschema@._snowflake_bound(key_type, at, layout) FROM unnest(times) AS at);
    PERFORM @extschema@._snowflake_require(count(DISTINCT bound) = count(*), '22023'::text,
        format('step %s is shorter than a tick of the key', step), 'Give a longer step.'::text)
    FROM unnest(bounds) AS bound;
    SELECT CASE WHEN bool_and(at::time = '00:00') THEN '"_p"YYYYMMDD' ELSE '"_p"YYYYMMDD_HH24MISS' END
    INTO name_format FROM unnest(times) AS at;

    -- Two calls at once must not both find the same gap.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
    -- Cut the span at every step and at every existing bound; fill the pieces that lie in no partition.
    FOR gap IN
        WITH cut (bound, at, opens) AS (
            SELECT bound, at, 0 FROM unnest(bounds, times) AS steps (bound, at)
            UNION ALL
            SELECT edge.bound, NULL, edge.opens FROM @extschema@._snowflake_partition_ranges(tbl, key_type),
                LATERAL (VALUES (low, 1), (high, -1)) AS edge (bound, opens)
        ), piece AS (
            SELECT bound COLLATE "C" AS low, lead(bound) OVER in_order AS high,
                max(max(at)) OVER in_order AS at, sum(sum(opens)) OVER in_order AS partitions
            FROM cut GROUP BY bound WINDOW in_order AS (ORDER BY bound COLLATE "C")
        )
        SELECT * FROM piece WHERE partitions = 0 AND low >= bounds[1] AND low < bounds[cardinality(bounds)] ORDER BY low
    LOOP
        part := @extschema@._snowflake_name_beside(tbl::oid, to_char(gap.at, name_format));
        EXECUTE format('CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (%L) TO (%L)', part, tbl, gap.low, gap.high);
        EXECUTE format('ALTER TABLE %s OWNER TO %s', part, owner);
    END LOOP;

    RETURN QUERY SELECT r.part FROM @extschema@._snowflake_partition_ranges(tbl, key_type) AS r
        WHERE high COLLATE "C" > bounds[1] AND low COLLATE "C" < bounds[cardinality(bounds)] ORDER BY low COLLATE "C";
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_create_partitions(
    regclass, timestamptz, timestamptz, interval, @extschema@.snowflake_layout
) IS 'creates the missing partitions for a span of time, and returns all that cover it';
