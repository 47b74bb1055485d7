-- New keys in old partitions. A sequence puts them there, and so does a default in another layout than
-- the bounds'. Retention looks for both. When we replace such a default, it would lose that trace, so
-- the partition's comment gets a line that says until when it may have been written.

-- Where the sequences stand that fill a key, or once did. After snowflake_revert(), one goes on from the
-- highest snowflake, and so stays in that day's partition for good. NULL stands for one that is in use and
-- cannot be read, such as that of a Citus worker.
CREATE OR REPLACE FUNCTION tool.counter_positions(key record.range_key) RETURNS SETOF bigint
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH counter (sequence) AS (
        SELECT refobjid FROM tool.key_sources(key), tool.default_needs(relation, number) WHERE refclassid = 'pg_class'::regclass
        UNION
        SELECT objid FROM tool.key_sources(key), tool.needing(relation) WHERE (classid, refobjsubid) = ('pg_class'::regclass, number)
    )
    SELECT CASE WHEN NOT tool.is_citus_table(key.tbl) THEN last_value END
    FROM counter JOIN pg_sequence ON seqrelid = sequence, tool.sequence_state(seqrelid)
    WHERE last_value IS NOT NULL OR key.declared IS NULL;
$$;

-- Whether one of these counters may have filled a range. The margin is for one that has only just left it.
CREATE OR REPLACE FUNCTION tool.may_have_counted(counters bigint[], low bigint, high bigint) RETURNS boolean
    LANGUAGE sql IMMUTABLE STRICT @path@ AS $$
    SELECT EXISTS (SELECT FROM unnest(counters) AS counter WHERE counter IS NULL OR counter >= low AND counter - 2 ^ 32 < high);
$$;

-- The start of that line, before the time. Stored comments depend on it: never change it.
CREATE OR REPLACE FUNCTION tool.last_write_note() RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN 'snowflake_id: has keys from as late as ';

-- The latest time that a partition's comment gives, or NULL.
CREATE OR REPLACE FUNCTION tool.noted_last_write(part regclass) RETURNS timestamptz
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT max(substr(line, length(tool.last_write_note()) + 1)::timestamptz)
    FROM string_to_table(obj_description(part, 'pg_class'), E'\n') AS line WHERE starts_with(line, tool.last_write_note());
$$;

-- The statements that add that line where these keys' present defaults may have written late.
CREATE OR REPLACE FUNCTION tool.last_write_sql(keys record.column[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    key record.range_key;
    counters bigint[];
BEGIN
    FOR key IN
        SELECT DISTINCT ON (tbl, layout::text) tbl, r.number, col, key_type, NULL, layout
        FROM unnest(keys) AS changed, tool.layout_of(changed) AS layout, tool.linked(changed) AS holder
        JOIN tool.range_keys() r ON (tbl::oid, r.number) = (holder.relation, holder.number)
    LOOP
        counters := ARRAY(SELECT tool.counter_positions(key));
        RETURN QUERY
            SELECT format('COMMENT ON TABLE %s IS %L', part,
                concat(obj_description(part, 'pg_class') || E'\n', tool.last_write_note(), until))
            FROM tool.dated_partitions(key), LATERAL (SELECT CASE
                WHEN low = '' OR high = '~' THEN NULL
                WHEN low::bigint <= tool.counter_limit() AND made_in IS NULL THEN NULL
                WHEN tool.may_have_counted(counters, low::bigint, high::bigint) THEN now()
                WHEN made_in IS NOT NULL AND low::bigint <= api.snowflake_max_id(now(), key.declared)
                THEN api.snowflake_time(least(high::bigint - 1, api.snowflake_max_id(now(), key.declared)), key.declared)
            END) AS written (until)
            WHERE until > coalesce(to_time, '-infinity');
    END LOOP;
END
$$;

-- Notes which partitions these keys' defaults may have written late. It is called before they are replaced.
CREATE OR REPLACE FUNCTION tool.note_last_writes(keys record.column[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    PERFORM tool.execute_all(ARRAY(SELECT latest.last_write_sql(keys)));
END
$$;
