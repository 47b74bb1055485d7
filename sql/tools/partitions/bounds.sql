-- Partitions by the range of a key that holds a time. This file turns times into bounds and back.
-- layouts.sql finds out in which layout a table's bounds were made, and create.sql and drop.sql use both.
--
-- A bound is kept as text that sorts like its key in the collation "C": a bigint has 19 digits, '' stands
-- for MINVALUE or any negative number, and '~' for MAXVALUE. Only a bigint needs a layout.

-- The tables that are partitioned by the range of a column that may hold a time.
CREATE OR REPLACE FUNCTION tool.range_keys() RETURNS TABLE (tbl regclass, number smallint, col name, key_type text)
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT partrelid::regclass, attnum, attname, key_type
    FROM pg_partitioned_table JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
    JOIN (VALUES (to_regtype('bigint'), 'bigint'), (to_regtype('uuid'), 'uuid'), (to_regtype('api.ulid'), 'ulid'))
        AS known (type, key_type) ON type = tool.base_type(atttypid)
    WHERE partstrat = 'r' AND partnatts = 1;
$$;

-- The bound that is the first key of a time.
CREATE OR REPLACE FUNCTION tool.bound(key_type text, at timestamptz, layout api.snowflake_layout) RETURNS text
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE @path@ AS $$
BEGIN
    CASE key_type
        WHEN 'uuid' THEN RETURN api.uuid_v7_min(at)::text;
        WHEN 'ulid' THEN RETURN api.ulid_min(at)::text;
        ELSE RETURN lpad(api.snowflake_make(at, 0::bigint, 0::bigint, layout)::text, 19, '0');
    END CASE;
END
$$;

-- The time whose first key this bound is, or NULL.
CREATE OR REPLACE FUNCTION tool.bound_time(key_type text, bound text, layout api.snowflake_layout) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE @path@ AS $$
DECLARE
    at timestamptz;
BEGIN
    IF bound IN ('', '~') THEN
        RETURN CASE bound WHEN '' THEN '-infinity' ELSE 'infinity' END;
    ELSIF key_type = 'uuid' THEN
        -- A bound that was made by hand may have zeros for its version.
        bound := regexp_replace(bound, '-0000-0000-000000000000$', '-7000-8000-000000000000');
        at := api.uuid_time(bound::uuid);
    ELSIF key_type = 'ulid' THEN
        at := api.ulid_time(bound::api.ulid);
    ELSIF bound::bigint = 0 THEN
        at := (api.snowflake_layout_info(layout)).starts_at;
    ELSIF bound::bigint <= api.snowflake_max_id('infinity'::timestamptz, layout) THEN
        at := api.snowflake_time(bound::bigint, layout);
    END IF;
    IF at IS NULL OR at < 'epoch' THEN
        RETURN NULL;
    END IF;
    RETURN CASE WHEN bound = tool.bound(key_type, at, layout) THEN at END;
END
$$;

-- The bounds of a table's partitions, but for the default one.
CREATE OR REPLACE FUNCTION tool.partition_ranges(tbl regclass, key_type text) RETURNS TABLE (part regclass, low text, high text)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT c.oid::regclass, sortable[1], sortable[2]
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid,
        -- The catalog gives a partition's bounds only as text.
        regexp_match(pg_get_expr(relpartbound, 0), '^FOR VALUES FROM \(''?(.*?)''?\) TO \(''?(.*?)''?\)$') AS bounds,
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

-- A table, and its partitions at every depth. pg_partition_tree() would lock them all.
CREATE OR REPLACE FUNCTION tool.partition_tree(relation oid) RETURNS SETOF oid
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH RECURSIVE tree (member) AS (SELECT relation UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = member)
    TABLE tree;
$$;

-- What else is locked when a table gains or loses a partition: its default one, and the other ends of its foreign keys.
CREATE OR REPLACE FUNCTION tool.partition_neighbours(tbl regclass) RETURNS oid[]
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH neighbour (relation) AS (
        SELECT partdefid FROM pg_partitioned_table WHERE partrelid = tbl AND partdefid <> 0
        UNION
        SELECT CASE conrelid WHEN tbl THEN confrelid ELSE conrelid END FROM pg_constraint
        WHERE contype = 'f' AND tbl IN (conrelid, confrelid) AND conparentid = 0
    )
    SELECT ARRAY(SELECT DISTINCT tool.partition_tree(relation) FROM neighbour ORDER BY 1);
$$;
