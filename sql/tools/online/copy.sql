-- Filling a shadow, a range of pages in each transaction. That needs no index, and only reads the table.
--
-- A row that nobody writes stays where it is, and is copied once. Any other may be copied twice or not
-- at all, but its key is in the log. The notes are saved with the rows, so a crash repeats no range.

-- Copies the next pages, and returns the pace for the batch after them; NULL at the end.
CREATE OR REPLACE FUNCTION tool.copy_next_pages(part regclass, pace record.pace) RETURNS record.pace
    LANGUAGE plpgsql VOLATILE SET enable_seqscan = off SET row_security = off @pinned@ AS $$
DECLARE
    began CONSTANT timestamptz := clock_timestamp();
    shadow record.shadow := tool.take_shadow(part, 'copy', true);
    pages CONSTANT bigint := greatest(coalesce(pace.pages, 8), 1);
    first_page CONSTANT bigint := shadow.next_page;
BEGIN
    IF (first_page < shadow.end_page) IS NOT TRUE THEN
        RETURN NULL;
    END IF;
    shadow.next_page := least(first_page + pages, shadow.end_page);
    EXECUTE format('%s ctid >= ''(%s,0)'' AND ctid < ''(%s,0)''', tool.copy_rows_sql(shadow), first_page, shadow.next_page);
    PERFORM tool.save(shadow);

    IF shadow.next_page = shadow.end_page OR (began < pace.tell_at) IS NOT TRUE THEN
        RAISE NOTICE '%', format('copied %s%% of %s', 100 * shadow.next_page / shadow.end_page, part);
        pace.tell_at := began + interval '5 s';
    END IF;
    -- A batch aims at a quarter of a second. Empty pages are quick, so its size is bounded too.
    pace.pages := least(4 * pages, 4096, pages * 0.25 / greatest(extract(epoch FROM clock_timestamp() - began), 0.001));
    RETURN CASE WHEN shadow.next_page < shadow.end_page THEN pace END;
END
$$;

-- The step "copy".
CREATE OR REPLACE PROCEDURE tool.copy_table(tbl regclass, col name, part regclass, pause interval)
    LANGUAGE plpgsql AS $$
DECLARE
    pace record.pace;
BEGIN
    CALL tool.commit();
    IF tool.is_due(tbl, col, part, 'copy') THEN
        LOOP
            pace := tool.copy_next_pages(part, pace);
            CALL tool.commit();
            EXIT WHEN pace.pages IS NULL;
            PERFORM pg_catalog.pg_sleep_for(pause);
        END LOOP;
    END IF;
END
$$;
