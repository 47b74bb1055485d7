-- The two ends of a migration: the clean-up after its cut-over, and giving up before it.

-- The tables that hold a key, if the caller owns the key's.
CREATE OR REPLACE FUNCTION our.linked_tables(tbl regclass, col name) RETURNS oid[]
    LANGUAGE sql STABLE @entry@ AS $$
    SELECT ARRAY(SELECT DISTINCT relation FROM our.linked(our.integer_column(tbl, col, true)) ORDER BY 1);
$$;

-- The caller's logs that a cut-over of these tables has left behind. A later migration may have replaced one again.
CREATE OR REPLACE FUNCTION our.spent_logs(tables oid[]) RETURNS TABLE (log oid, successor oid)
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    SELECT log, successor FROM our.all_shadows()
    WHERE pg_has_role(owner, 'USAGE')
        AND (successor = ANY (tables) OR successor > 0 AND NOT EXISTS (SELECT FROM pg_class WHERE oid = successor));
$$;

-- One transaction of the clean-up; false at the end.
CREATE OR REPLACE FUNCTION our.clean_up_next(tables oid[]) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT @entry@ AS $$
DECLARE
    work record;
    attempt our.attempt;
    analyzed regclass;
BEGIN
    PERFORM our.require_fresh_snapshots();
    SELECT * INTO work FROM our.foreign_key_work(tables) LIMIT 1;
    IF NOT FOUND THEN
        -- The shadows brought statistics along, but not those of parents and of statistics objects.
        FOR analyzed IN SELECT successor FROM our.spent_logs(tables) JOIN pg_class ON oid = successor
            WHERE NOT relispartition AND (relkind = 'p' OR EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = successor))
        LOOP
            EXECUTE format('ANALYZE %s', analyzed);
        END LOOP;
        PERFORM our.discard(ARRAY(SELECT log FROM our.spent_logs(tables)));
        RETURN false;
    ELSIF work.locked = '{}' THEN
        -- Its lock stops no reader or writer, so it may queue.
        RAISE NOTICE '%', work.sql;
        EXECUTE work.sql;
        RETURN true;
    END IF;

    attempt := our.first_attempt('ACCESS EXCLUSIVE'::text, interval '100 ms');
    LOOP
        BEGIN
            attempt := our.lock_all(attempt, work.locked);
            PERFORM our.require_locks(attempt, work.locked);
            -- Another session may have come first.
            IF work.sql = (SELECT sql FROM our.foreign_key_work(tables) LIMIT 1) THEN
                EXECUTE work.sql;
            END IF;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            attempt := our.wait_for_holders(attempt);
        END;
    END LOOP;
    PERFORM our.end_attempts(attempt);
    RETURN true;
END
$$;

-- The step "clean up".
CREATE OR REPLACE PROCEDURE our.clean_up(tbl regclass, col name) LANGUAGE plpgsql AS $$
DECLARE
    tables pg_catalog.oid[];
BEGIN
    CALL our.commit();
    tables := our.linked_tables(tbl, col);
    WHILE our.clean_up_next(tables) LOOP
        CALL our.commit();
    END LOOP;
END
$$;

-- The logs that an abort drops: the key's, and the caller's that belong to no table or key any more.
CREATE OR REPLACE FUNCTION our.abandoned_logs(key our.column) RETURNS oid[]
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    SELECT ARRAY(
        SELECT log FROM our.all_shadows() s WHERE successor IS NULL AND pg_has_role(owner, 'USAGE')
            AND (s.key = $1 OR our.is_orphan(s)) ORDER BY 1);
$$;

CREATE OR REPLACE FUNCTION api.snowflake_online_abort(tbl regclass, col name) RETURNS void
    LANGUAGE plpgsql VOLATILE @entry@ AS $$
DECLARE
    tables oid[];
    logs oid[];
BEGIN
    PERFORM our.require(tbl IS NOT NULL AND col IS NOT NULL, '22023'::text,
        'no argument of snowflake_online_abort() may be null'::text, 'Name the table and its key.'::text);
    tables := latest.linked_tables(tbl, col);
    PERFORM our.refuse_foreign_logs(tables);
    logs := latest.abandoned_logs(our.find_column(tbl, col));
    PERFORM our.discard(logs);
    IF logs <> '{}' THEN
        RETURN;
    END IF;
    PERFORM our.require(NOT EXISTS (SELECT FROM our.foreign_key_work(tables)) AND NOT EXISTS (SELECT FROM our.spent_logs(tables)),
        '55000'::text, format('%s.%I has been cut over, which cannot be undone', tbl, col),
        'Call snowflake_online_plan() again, and run the steps that it lists. snowflake_revert() then goes back to a sequence.'::text);
    RAISE NOTICE 'no online migration of %.% is under way', tbl, quote_ident(col);
END
$$;
COMMENT ON FUNCTION api.snowflake_online_abort(regclass, name)
    IS 'removes all that an online migration has added, before its cut-over';
