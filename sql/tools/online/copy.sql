-- Filling a shadow, a range of pages in each transaction. That needs no index, and only reads the table.
--
-- A row that nobody writes stays where it is, and is copied once. Any other may be copied twice or not
-- at all, but its key is in the log. Its place is saved with the rows, so a crash repeats no range.

-- Whether a log can hold the place of the copy. One of 0.3.0 has only the notes for that.
CREATE OR REPLACE FUNCTION tool.logs_pages(log oid) RETURNS boolean
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT EXISTS (SELECT FROM pg_attribute WHERE (attrelid, attname) = (log, 'next_page'));
$$;

-- The first page that is not copied. For a role that cannot read the log, it may be half a minute old.
CREATE OR REPLACE FUNCTION tool.next_page(shadow record.shadow) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
DECLARE
    logged bigint;
BEGIN
    IF tool.logs_pages(shadow.log) AND pg_has_role(shadow.owner, 'USAGE') THEN
        EXECUTE format('SELECT max(next_page) FROM %s WHERE file = 1', shadow.log::regclass) INTO logged;
    END IF;
    RETURN greatest(shadow.next_page, logged);
END
$$;

-- Copies the next pages, and returns the pace for the batch after them; NULL at the end.
CREATE OR REPLACE FUNCTION tool.copy_next_pages(part regclass, pace record.pace) RETURNS record.pace
    LANGUAGE plpgsql VOLATILE SET enable_seqscan = off SET row_security = off @pinned@ AS $$
DECLARE
    began CONSTANT timestamptz := clock_timestamp();
    shadow record.shadow := tool.take_shadow(part, 'copy', true);
    pages CONSTANT bigint := greatest(coalesce(pace.pages, 8), 1);
    first_page CONSTANT bigint := tool.next_page(shadow);
    has_ended boolean;
BEGIN
    IF (first_page < shadow.end_page) IS NOT TRUE THEN
        RETURN NULL;
    END IF;
    shadow.next_page := least(first_page + pages, shadow.end_page);
    EXECUTE format('%s ctid >= ''(%s,0)'' AND ctid < ''(%s,0)''', tool.copy_rows_sql(shadow), first_page, shadow.next_page);
    has_ended := shadow.next_page = shadow.end_page;
    pace.first_page := coalesce(pace.first_page, first_page);
    pace.began := coalesce(pace.began, began);
    pace.save_at := coalesce(pace.save_at, began + interval '30 s');
    IF tool.logs_pages(shadow.log) THEN
        EXECUTE format('WITH former AS (DELETE FROM %1$s WHERE file = 1) '
            'INSERT INTO %1$s (file, writer, next_page) SELECT 1, NULL, $1 WHERE NOT $2', shadow.log::regclass) USING shadow.next_page, has_ended;
    END IF;
    -- Saving the notes is DDL, which event triggers see.
    IF has_ended OR began >= pace.save_at OR NOT tool.logs_pages(shadow.log) THEN
        PERFORM tool.save(shadow);
        pace.save_at := NULL;
    END IF;

    IF has_ended OR (began < pace.tell_at) IS NOT TRUE THEN
        RAISE NOTICE '%', format('copied %s%% of %s', 100 * shadow.next_page / shadow.end_page, part) || CASE WHEN has_ended THEN ''
            ELSE format('; about %s left', date_trunc('second',
                (clock_timestamp() - pace.began) * (shadow.end_page - shadow.next_page) / (shadow.next_page - pace.first_page))) END;
        pace.tell_at := began + interval '5 s';
    END IF;
    -- A batch aims at a quarter of a second. Empty pages are quick, so its size is bounded too.
    pace.pages := least(4 * pages, 4096, pages * 0.25 / greatest(extract(epoch FROM clock_timestamp() - began), 0.001));
    RETURN CASE WHEN shadow.next_page < shadow.end_page THEN pace END;
END
$$;

-- The step "copy".
CREATE OR REPLACE PROCEDURE tool.copy_table(
    tbl regclass, col name, part regclass, pause interval,
    force_after interval DEFAULT NULL, max_lag interval DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    pace record.pace;
BEGIN
    CALL tool.commit(force_after, max_lag);
    IF tool.is_due(tbl, col, part, 'copy') THEN
        LOOP
            pace := tool.copy_next_pages(part, pace);
            CALL tool.commit(force_after, max_lag);
            EXIT WHEN pace.pages IS NULL;
            PERFORM pg_catalog.pg_sleep_for(pause);
        END LOOP;
    END IF;
END
$$;
