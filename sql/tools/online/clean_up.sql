-- The two ends of a migration: the clean-up after its cut-over, and giving up before it.

-- The tables that hold a key, if the caller owns the key's.
CREATE OR REPLACE FUNCTION tool.linked_tables(tbl regclass, col name) RETURNS oid[]
    LANGUAGE sql STABLE @pinned@ AS $$
    SELECT ARRAY(SELECT DISTINCT relation FROM tool.linked(tool.integer_column(tbl, col, true)) ORDER BY 1);
$$;

-- The caller's logs that a cut-over of these tables has left behind. A later migration may have replaced one again.
CREATE OR REPLACE FUNCTION tool.spent_logs(tables oid[]) RETURNS TABLE (log oid, successor oid)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT log, successor FROM tool.all_shadows()
    WHERE pg_has_role(owner, 'USAGE')
        AND (successor = ANY (tables) OR successor > 0 AND NOT EXISTS (SELECT FROM pg_class WHERE oid = successor));
$$;

-- One transaction of the clean-up; false at the end.
CREATE OR REPLACE FUNCTION tool.clean_up_next(tables oid[]) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
DECLARE
    work record;
    analyzed regclass;
BEGIN
    PERFORM tool.require_fresh_snapshots();
    SELECT * INTO work FROM tool.foreign_key_work(tables) LIMIT 1;
    IF NOT FOUND THEN
        -- The shadows brought statistics along, but not those of parents and of statistics objects.
        FOR analyzed IN SELECT successor FROM tool.spent_logs(tables) JOIN pg_class ON oid = successor
            WHERE NOT relispartition AND (relkind = 'p' OR EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = successor))
        LOOP
            EXECUTE format('ANALYZE %s', analyzed);
        END LOOP;
        PERFORM tool.discard(ARRAY(SELECT log FROM tool.spent_logs(tables)));
        RETURN false;
    ELSIF work.locked = '{}' THEN
        -- Its lock stops no reader or writer, so it may queue.
        RAISE NOTICE '%', work.sql;
        EXECUTE work.sql;
        RETURN true;
    END IF;

    -- Another session may have come first.
    PERFORM tool.with_locks('ACCESS EXCLUSIVE', '100 ms', '$1',
        format('tool.execute_all(ARRAY(SELECT sql FROM (SELECT * FROM tool.foreign_key_work($2) LIMIT 1) AS next WHERE sql = %L))', work.sql),
        work.locked, tables);
    RETURN true;
END
$$;

-- The step "clean up".
CREATE OR REPLACE PROCEDURE tool.clean_up(
    tbl regclass, col name,
    force_after interval DEFAULT NULL, max_lag interval DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    tables pg_catalog.oid[];
BEGIN
    CALL tool.commit(force_after, max_lag);
    tables := tool.linked_tables(tbl, col);
    WHILE tool.clean_up_next(tables) LOOP
        CALL tool.commit(force_after, max_lag);
    END LOOP;
END
$$;

-- The logs that an abort drops: the key's, and the caller's that belong to no table or key any more.
CREATE OR REPLACE FUNCTION tool.abandoned_logs(key record.column) RETURNS oid[]
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT ARRAY(
        SELECT log FROM tool.all_shadows() s WHERE successor IS NULL AND pg_has_role(owner, 'USAGE')
            AND (s.key = $1 OR tool.is_orphan(s)) ORDER BY 1);
$$;

-- Removes all that a migration has added.
CREATE OR REPLACE FUNCTION tool.abort_online(tbl regclass, col name) RETURNS void
    LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    tables oid[];
    logs oid[];
BEGIN
    PERFORM tool.require(tbl IS NOT NULL AND col IS NOT NULL, '22023',
        'no argument of snowflake_online_abort() may be null', 'Name the table and its key.');
    tables := latest.linked_tables(tbl, col);
    PERFORM tool.refuse_foreign_logs(tables);
    logs := latest.abandoned_logs(tool.find_column(tbl, col));
    PERFORM tool.discard(logs);
    IF logs <> '{}' THEN
        RETURN;
    END IF;
    PERFORM tool.require(NOT EXISTS (SELECT FROM tool.foreign_key_work(tables)) AND NOT EXISTS (SELECT FROM tool.spent_logs(tables)),
        '55000', format('%s.%I has been cut over, which cannot be undone', tbl, col),
        'Call snowflake_online_plan() again, and run the steps that it lists. snowflake_revert() then goes back to a sequence.');
    RAISE NOTICE 'no online migration of %.% is under way', tbl, quote_ident(col);
END
$$;
