-- Retention. A partition goes only if it is certain that all its keys are old.

CREATE OR REPLACE FUNCTION api.snowflake_drop_partitions(
    tbl regclass, older_than timestamptz, detach_only boolean DEFAULT false, layout api.snowflake_layout DEFAULT NULL
) RETURNS SETOF text LANGUAGE plpgsql VOLATILE @entry@ AS $$
DECLARE
    key our.range_key;
    old record;
    expired oid[] := '{}';
BEGIN
    PERFORM our.require(num_nulls(tbl, older_than, detach_only) = 0, '22023'::text,
        'only the layout of snowflake_drop_partitions() may be null'::text, 'Pass a value for each other argument.'::text);
    PERFORM our.require(older_than <= clock_timestamp(), '22023'::text,
        format('older_than is %s, which lies in the future', older_than),
        'Nothing was dropped. Subtract the age, as in now() - interval ''90 days''.'::text);
    PERFORM our.range_key_of(tbl, layout), our.require_owner(tbl::oid);
    PERFORM our.require_reach('cannot drop partitions'::text), our.use_one_connection() WHERE our.is_citus_table(tbl::oid);
    -- This keeps the default and the set of partitions as they are, and stops no reader or writer.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
    key := latest.range_key_of(tbl, layout);

    FOR old IN SELECT * FROM latest.old_partitions(key, older_than) LOOP
        IF old.doubt IS NOT NULL THEN
            RAISE WARNING USING MESSAGE = format('kept %s: %s', old.part, old.doubt), HINT = old.cure;
        ELSIF key.key_type = 'uuid' AND our.holds_other_versions(old.part, key.col) THEN
            RAISE WARNING USING MESSAGE = format('kept %s: it holds UUIDs that are no version 7, and may be of any age', old.part),
                HINT = 'Give those rows new keys, or drop the partition yourself.';
        ELSE
            expired := expired || old.part::oid;
        END IF;
    END LOOP;
    IF expired <> '{}' THEN
        RETURN QUERY SELECT unnest(our.remove_partitions(tbl, expired, detach_only));
    END IF;
END
$$;
COMMENT ON FUNCTION api.snowflake_drop_partitions(regclass, timestamptz, boolean, api.snowflake_layout)
    IS 'drops or detaches the partitions that ended by a time, and returns their names';

-- The partitions that seem to have ended by a time, each with any reason to doubt that.
CREATE OR REPLACE FUNCTION our.old_partitions(key our.range_key, older_than timestamptz)
    RETURNS TABLE (part regclass, doubt text, cure text)
    LANGUAGE plpgsql STABLE STRICT @inner@ AS $$
DECLARE
    counters CONSTANT bigint[] := ARRAY(SELECT our.counter_positions(key));
    present CONSTANT api.snowflake_layout := coalesce(key.declared, key.stated);
    it record;
BEGIN
    -- Keys from before an adoption hold no time. They lie in a partition that starts at MINVALUE or at
    -- zero, or whose bounds are no times.
    FOR it IN SELECT * FROM our.dated_partitions(key) WHERE low !~ '^0*$' AND high <> '~' LOOP
        part := it.part;
        doubt := NULL;
        cure := 'If you know that its rows are old, drop it yourself.';
        IF key.key_type <> 'bigint' THEN
            CONTINUE WHEN (it.from_time > 'epoch' AND it.to_time <= older_than) IS NOT TRUE;
        ELSIF coalesce(it.made_in, key.stated) IS NULL THEN
            CONTINUE WHEN it.low::bigint <= our.counter_limit()
                OR key.declared IS NOT NULL AND (it.from_time IS NOT NULL AND it.to_time <= older_than) IS NOT TRUE;
            doubt := 'the layout of its bounds is not known; pass it as the argument layout';
            cure := format('Do so only if all such partitions were made in one layout, as in layout => %L.',
                coalesce(key.declared::text, 'twitter'));
        ELSIF (it.from_time IS NOT NULL AND it.to_time <= older_than) IS NOT TRUE THEN
            CONTINUE;
        ELSIF it.high::bigint > api.snowflake_min_id(older_than, present) THEN
            doubt := format('in the column''s layout, %s, its keys are not that old', present);
        ELSIF our.may_have_counted(counters, it.low::bigint, it.high::bigint) THEN
            doubt := 'a sequence may have put new keys into it';
        ELSIF our.noted_last_write(it.part) > older_than THEN
            doubt := format('an earlier default may have put keys into it as late as %s', our.noted_last_write(it.part));
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;

-- Whether a partition holds a UUID that is no version 7. It leaves no lock behind.
CREATE OR REPLACE FUNCTION our.holds_other_versions(part regclass, col name) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off @inner@ AS $$
DECLARE
    attempt our.attempt := our.first_attempt('ACCESS SHARE'::text, interval '400 ms');
    answer boolean;
BEGIN
    attempt.relations := ARRAY[part::oid];
    LOOP
        BEGIN
            -- The rollback puts this back, so nobody else sees it off.
            IF row_security_active(part) THEN
                EXECUTE format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', part);
            END IF;
            EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE NOT %s(%I::uuid))', part, 'our.is_v7', col) INTO answer;
            RAISE SQLSTATE 'SFUND';
        EXCEPTION
            WHEN SQLSTATE 'SFUND' THEN EXIT;
            WHEN lock_not_available OR deadlock_detected THEN attempt := our.wait_for_holders(attempt);
        END;
    END LOOP;
    PERFORM our.end_attempts(attempt);
    RETURN answer;
END
$$;

-- Those of these that are still partitions of a table, as one may be dropped by name while we wait; and
-- all that removing them locks.
CREATE OR REPLACE FUNCTION our.removal(tbl regclass, expired oid[], OUT parts regclass[], OUT relations oid[])
    LANGUAGE plpgsql STABLE STRICT @inner@ AS $$
BEGIN
    parts := ARRAY(SELECT part FROM unnest(expired) AS part
        WHERE part IN (SELECT inhrelid FROM pg_inherits WHERE inhparent = tbl) ORDER BY array_position(expired, part));
    relations := tbl::oid || ARRAY(SELECT our.partition_tree(part::oid) FROM unnest(parts) AS part) || our.partition_neighbours(tbl);
END
$$;

-- Detaches and drops partitions, all or none, and returns their names.
CREATE OR REPLACE FUNCTION our.remove_partitions(tbl regclass, expired oid[], detach_only boolean) RETURNS text[]
    LANGUAGE plpgsql VOLATILE STRICT @inner@ AS $$
DECLARE
    attempt our.attempt := our.first_attempt('ACCESS EXCLUSIVE'::text, interval '100 ms');
    removal record;
    names text[];
    part regclass;
    detail text;
BEGIN
    LOOP
        BEGIN
            attempt := our.lock_all(attempt, (latest.removal(tbl, expired)).relations);
            removal := latest.removal(tbl, expired);
            PERFORM our.require_locks(attempt, removal.relations);
            names := removal.parts::text[];
            FOREACH part IN ARRAY removal.parts LOOP
                -- Detaching first checks that no foreign key points at its rows. DROP alone would want CASCADE.
                EXECUTE format('ALTER TABLE %s DETACH PARTITION %s', tbl, part);
                IF NOT detach_only THEN
                    EXECUTE format('DROP %s %s', (pg_identify_object('pg_class'::regclass, part, 0)).type, part);
                END IF;
            END LOOP;
            EXIT;
        EXCEPTION
            WHEN lock_not_available OR deadlock_detected THEN
                attempt := our.wait_for_holders(attempt);
            WHEN dependent_objects_still_exist OR foreign_key_violation THEN
                GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
                RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, DETAIL = detail,
                    HINT = 'Nothing was changed. Remove what depends on this partition or its rows, and try again.';
        END;
    END LOOP;
    PERFORM our.end_attempts(attempt);
    RETURN names;
END
$$;
