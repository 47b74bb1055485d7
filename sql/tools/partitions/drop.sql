-- Retention. A partition goes only if it is certain that all its keys are old.

-- Drops or detaches the partitions that ended by a time.
CREATE OR REPLACE FUNCTION tool.drop_partitions(
    tbl regclass, older_than timestamptz, detach_only boolean, layout api.snowflake_layout
) RETURNS SETOF text LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    key record.range_key;
    old record;
    expired oid[] := '{}';
BEGIN
    PERFORM tool.require(num_nulls(tbl, older_than, detach_only) = 0, '22023',
        'only the layout of snowflake_drop_partitions() may be null', 'Pass a value for each other argument.');
    PERFORM tool.require(older_than <= clock_timestamp(), '22023',
        format('older_than is %s, which lies in the future', older_than),
        'Nothing was dropped. Subtract the age, as in now() - interval ''90 days''.');
    PERFORM tool.require_reach('cannot drop partitions'), tool.use_one_connection() WHERE tool.is_citus_table(tbl);
    -- This keeps the default and the set of partitions as they are, and stops no reader or writer.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
    key := latest.range_key_of(tbl, layout);

    FOR old IN SELECT * FROM latest.old_partitions(key, older_than) LOOP
        IF old.doubt IS NOT NULL THEN
            RAISE WARNING USING MESSAGE = format('kept %s: %s', old.part, old.doubt), HINT = old.cure;
        ELSIF key.key_type = 'uuid' AND tool.read_and_let_go('ARRAY[$1]', 'tool.holds_other_versions($1, $2)', old.part, key.col)::boolean THEN
            RAISE WARNING USING MESSAGE = format('kept %s: it holds UUIDs that are no version 7, and may be of any age', old.part),
                HINT = 'Give those rows new keys, or drop the partition yourself.';
        ELSE
            expired := expired || old.part::oid;
        END IF;
    END LOOP;
    IF expired <> '{}' THEN
        RETURN QUERY SELECT unnest(tool.with_locks('ACCESS EXCLUSIVE', '100 ms', '(latest.removal($1, $2)).relations',
            format('tool.remove_partitions($1, (latest.removal($1, $2)).parts, %L)', detach_only), tbl, expired)::text[]);
    END IF;
END
$$;

-- The partitions that seem to have ended by a time, each with any reason to doubt that.
CREATE OR REPLACE FUNCTION tool.old_partitions(key record.range_key, older_than timestamptz)
    RETURNS TABLE (part regclass, doubt text, cure text)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    counters CONSTANT bigint[] := ARRAY(SELECT tool.counter_positions(key));
    present CONSTANT api.snowflake_layout := coalesce(key.declared, key.stated);
    it record;
BEGIN
    -- Keys from before an adoption hold no time. They lie in a partition that starts at MINVALUE or at
    -- zero, or whose bounds are no times.
    FOR it IN SELECT * FROM tool.dated_partitions(key) WHERE low !~ '^0*$' AND high <> '~' LOOP
        part := it.part;
        doubt := NULL;
        cure := 'If you know that its rows are old, drop it yourself.';
        IF key.key_type <> 'bigint' THEN
            CONTINUE WHEN (it.from_time > 'epoch' AND it.to_time <= older_than) IS NOT TRUE;
        ELSIF coalesce(it.made_in, key.stated) IS NULL THEN
            CONTINUE WHEN it.low::bigint <= tool.counter_limit()
                OR key.declared IS NOT NULL AND (it.from_time IS NOT NULL AND it.to_time <= older_than) IS NOT TRUE;
            doubt := 'the layout of its bounds is not known; pass it as the argument layout';
            cure := format('Do so only if all such partitions were made in one layout, as in layout => %L.',
                coalesce(key.declared::text, 'twitter'));
        ELSIF (it.from_time IS NOT NULL AND it.to_time <= older_than) IS NOT TRUE THEN
            CONTINUE;
        ELSIF it.high::bigint > api.snowflake_min_id(older_than, present) THEN
            doubt := format('in the column''s layout, %s, its keys are not that old', present);
        ELSIF tool.may_have_counted(counters, it.low::bigint, it.high::bigint) THEN
            doubt := 'a sequence may have put new keys into it';
        ELSIF tool.noted_last_write(it.part) > older_than THEN
            doubt := format('an earlier default may have put keys into it as late as %s', tool.noted_last_write(it.part));
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;

-- Whether a partition holds a UUID that is no version 7. The caller rolls it back, so nobody sees row security off.
CREATE OR REPLACE FUNCTION tool.holds_other_versions(part regclass, col name) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off @path@ AS $$
#variable_conflict use_column
DECLARE
    answer boolean;
BEGIN
    IF row_security_active(part) THEN
        EXECUTE format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', part);
    END IF;
    EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE NOT %s(%I::uuid))', part, 'core.is_v7', col) INTO answer;
    RETURN answer;
END
$$;

-- Those of these that are still partitions of a table, as one may be dropped by name while we wait; and
-- all that removing them locks.
CREATE OR REPLACE FUNCTION tool.removal(tbl regclass, expired oid[], OUT parts regclass[], OUT relations oid[])
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    parts := ARRAY(SELECT part FROM unnest(expired) WITH ORDINALITY AS old (part, place)
        WHERE (SELECT inhparent FROM pg_inherits WHERE inhrelid = part) = tbl ORDER BY place);
    relations := tbl::oid || ARRAY(SELECT tool.partition_tree(part) FROM unnest(parts) AS part) || tool.partition_neighbours(tbl);
END
$$;

-- Detaches and drops partitions under their locks, and returns their names.
CREATE OR REPLACE FUNCTION tool.remove_partitions(tbl regclass, parts regclass[], detach_only boolean) RETURNS text[]
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    names CONSTANT text[] := parts::text[];
    detail text;
BEGIN
    -- Detaching checks that no foreign key points at its rows, where DROP alone would want CASCADE. But each takes a pass over all.
    IF detach_only OR EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND confrelid = ANY (parts) AND conparentid <> 0) THEN
        PERFORM tool.execute_all(ARRAY(SELECT format('ALTER TABLE %s DETACH PARTITION %s', tbl, unnest(parts))));
    END IF;
    -- A publication that leaves the table out would take in what is detached from it.
    PERFORM tool.change_exceptions(publication, ARRAY(SELECT oid FROM pg_class WHERE oid = ANY (parts) AND relkind <> 'f'), '{}')
    FROM unnest(tool.excepting(tbl)) AS publication WHERE detach_only;
    PERFORM tool.execute_all(ARRAY(
        SELECT format('DROP %s %s', type, string_agg(identity, ', '))
        FROM unnest(parts) AS part, pg_identify_object('pg_class'::regclass, part, 0) WHERE NOT detach_only GROUP BY type));
    RETURN names;
EXCEPTION WHEN dependent_objects_still_exist OR foreign_key_violation THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, DETAIL = detail,
        HINT = 'Nothing was changed. Remove what depends on this partition or its rows, and try again.';
END
$$;
