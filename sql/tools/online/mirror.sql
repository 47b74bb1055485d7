-- The mirror: each writer brings its own keys into the shadow as it commits.
--
-- A last catch-up under the cut-over's lock would not do. A REPEATABLE READ transaction that queued for
-- that lock would go on in the new table with its old snapshot, and see rows as they were long before.
-- With the mirror, the shadow equals the table in every snapshot that is newer than the mirror.
--
-- A writer has its own keys locked, so no two mirror the same one. We catch up only while the mirror is off.

-- The body of the function that mirrors. Its first argument tells this start of the mirror from earlier ones. The second
-- lists the table's deferrable indexes: once one is dropped, its stand-in would fail the writer's commit.
CREATE OR REPLACE FUNCTION tool.mirror_body(shadow record.shadow) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format($body$
        #variable_conflict use_column
        BEGIN
            -- The first call takes all of the transaction's keys.
            IF NOT EXISTS (SELECT FROM %1$s WHERE ctid = NEW.ctid) OR EXISTS (SELECT FROM %1$s WHERE file = 0) THEN
                RETURN NULL;
            END IF;
            -- Here mirroring would fail the write, or show it to the wrong roles. Its keys stay, and stop the cut-over.
            IF current_setting('transaction_read_only')::boolean OR to_regclass(%3$L) IS DISTINCT FROM %4$s
                OR EXISTS (SELECT FROM pg_class WHERE oid = %4$s AND (relowner <> %6$s OR relrowsecurity AND NOT %7$L))
                OR TG_ARGV[1] <> '{}' AND EXISTS (SELECT FROM unnest(TG_ARGV[1]::oid[]) AS it WHERE pg_relation_filenode(it) IS NULL)
            THEN
                RETURN NULL;
            END IF;
            IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = TG_RELID AND position(TG_ARGV[0]::bytea IN tgargs) > 0) THEN
                RAISE serialization_failure USING MESSAGE = 'this transaction is older than a step of an online migration',
                    HINT = 'Retry it.';
            END IF;
            UPDATE %1$s SET writer = NULL WHERE file IS NOT NULL AND writer IS NOT NULL;
            IF FOUND THEN
                TRUNCATE %2$s;
            END IF;
            BEGIN
                %5$s;
            EXCEPTION
                WHEN transaction_rollback THEN RAISE;
                WHEN OTHERS THEN
                    -- As after a change of the table's columns. The write stands, and its keys stop the cut-over.
                    RAISE LOG 'snowflake_id cannot mirror a write to %%: %%', %3$L, SQLERRM;
                    UPDATE %1$s SET writer = writer WHERE file IS NULL AND writer = pg_current_xact_id();
            END;
            RETURN NULL;
        END$body$,
        shadow.log::regclass, shadow.copy::regclass, shadow.tbl::regclass, shadow.tbl, tool.catch_up_sql(shadow, true),
        shadow.owner, tool.is_under_row_security(shadow.tbl));
$$;

-- The statement that creates the mirror's trigger.
CREATE OR REPLACE FUNCTION tool.mirror_trigger_sql(shadow record.shadow) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format(
        'CREATE CONSTRAINT TRIGGER _snowflake_mirror_%s AFTER INSERT ON %s INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION %s(%L, %L)',
        shadow.tbl, shadow.log::regclass, tool.helper_name(shadow, 'sync_mirror'), gen_random_uuid(),
        ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = shadow.tbl AND NOT indimmediate));
$$;

-- The transaction that started a log's mirror; NULL while it is off.
CREATE OR REPLACE FUNCTION tool.mirror_xid(log oid) RETURNS xid
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN (SELECT xmin FROM pg_trigger WHERE tgrelid = log AND starts_with(tgname, '_snowflake_mirror_') AND tgenabled = 'A');
END
$$;

-- Turns a table's mirror off. With its kin, those of its whole partition tree go too, as work on one shadow locks others.
CREATE OR REPLACE FUNCTION tool.stop_mirrors(part regclass, with_kin boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
DECLARE
    logs oid[];
BEGIN
    PERFORM tool.require_owner(part);
    logs := ARRAY(
        SELECT tgrelid FROM pg_trigger, substring(tgname FROM '^_snowflake_mirror_([0-9]{1,10})$') AS number
        WHERE tgenabled = 'A' AND tgrelid = (tool.shadow_of(number::oid)).log
            AND (number::oid = part OR with_kin AND pg_partition_root(number::oid) = pg_partition_root(part)) ORDER BY 1);
    PERFORM tool.with_locks('SHARE ROW EXCLUSIVE', '100 ms', '$1', 'tool.execute_all($2)', logs,
        ARRAY(SELECT format('ALTER TABLE %s DISABLE TRIGGER USER', unnest(logs)::regclass)));
END
$$;

-- Takes the last keys from a log and starts its mirror, while writers wait.
CREATE OR REPLACE FUNCTION tool.turn_mirror_on(shadow record.shadow, horizon xid8, most bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    IF tool.backlog(shadow.log, horizon) > most THEN
        RAISE lock_not_available;
    END IF;
    PERFORM tool.catch_up_with_log(shadow, horizon);
    EXECUTE format('DROP TRIGGER _snowflake_mirror_%s ON %s', shadow.tbl, shadow.log::regclass);
    EXECUTE tool.mirror_trigger_sql(shadow);
    EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER _snowflake_mirror_%s', shadow.log::regclass, shadow.tbl);
END
$$;

-- Starts a mirror; false if writers leave more keys than it may take while they wait.
-- It catches up between its attempts, or the backlog would grow for ever.
CREATE OR REPLACE FUNCTION tool.start_mirror(shadow record.shadow, horizon xid8, most bigint) RETURNS boolean
    LANGUAGE sql VOLATILE STRICT SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off @path@ AS $$
    SELECT tool.with_locks('ACCESS EXCLUSIVE', '100 ms', 'ARRAY[($1).log]', format('tool.turn_mirror_on($1, $2, %s)', most), shadow, horizon,
        goes_on => format('tool.backlog(($1).log, tool.catch_up_with_log($1, $2)) <= %s', most))
    WHERE tool.backlog(shadow.log, horizon) <= most;
    SELECT tool.mirror_xid(shadow.log) IS NOT NULL;
$$;

-- One round of catching up, which starts the mirror if it can. Returns the backlogs so far; NULL at the end.
CREATE OR REPLACE FUNCTION tool.catch_up_round(part regclass, backlogs bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
DECLARE
    patience CONSTANT integer := 8;
    shadow CONSTANT record.shadow := tool.take_shadow(part, 'validate', true);
    backlog bigint;
    most bigint;
    horizon xid8;
BEGIN
    IF shadow.file IS NULL OR tool.mirror_xid(shadow.log) IS NOT NULL THEN
        RETURN NULL;
    ELSIF backlogs = '{}' THEN
        EXECUTE format('ANALYZE %s', shadow.copy::regclass);
    END IF;
    backlog := tool.backlog(shadow.log, '0');
    backlogs := backlog || backlogs;
    PERFORM tool.require(cardinality(backlogs) <= patience
        OR min(size) FILTER (WHERE age <= patience) < min(size) FILTER (WHERE age > patience),
        '55000', format('writers to %s outrun the catch-up: %s changes are waiting', part, backlog),
        'Nothing was lost, and the log goes on. Pause bulk jobs or wait for a quieter time, and run what the plan still lists.')
    FROM unnest(backlogs) WITH ORDINALITY AS round (size, age);

    RAISE NOTICE 'catching up with % changes to %', backlog, part;
    EXECUTE format('ANALYZE %s', shadow.log::regclass);
    horizon := tool.catch_up_with_log(shadow, '0');
    -- A loader's transactions leave at least their own size, so each round takes more under the lock: at last half a second's work.
    most := least(2000 * 2 ^ least(cardinality(backlogs) - 1, 5), 50000);
    -- After a long round, commit first: writers would wait for its WAL too.
    RETURN CASE WHEN backlog > greatest(20000, 2 * most) OR NOT tool.start_mirror(shadow, horizon, most) THEN backlogs END;
END
$$;

-- Checks the invariant by a count of rows, in one snapshot.
CREATE OR REPLACE FUNCTION tool.count_rows(part regclass) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off @pinned@ AS $$
DECLARE
    shadow record.shadow := tool.take_shadow(part, 'validate', true);
    surplus bigint;
    has_backlog boolean;
BEGIN
    EXECUTE format('SELECT (SELECT count(*) FROM %s) - (SELECT count(*) FROM ONLY %s), EXISTS (SELECT FROM %s WHERE writer IS NOT NULL)',
        shadow.copy::regclass, part, shadow.log::regclass) INTO surplus, has_backlog;
    PERFORM tool.require_step(NOT has_backlog,
        format('writes to %s could not be mirrored, for a reason that the server''s log gives', part));
    PERFORM tool.require(surplus = 0, '55000', format('the shadow of %s has other rows than the table', part),
        'Something has changed the shadow or its log. Call snowflake_online_abort(), and start again.');
    shadow.is_counted := true;
    PERFORM tool.save(shadow);
END
$$;

-- The step "validate".
CREATE OR REPLACE PROCEDURE tool.validate_table(
    tbl regclass, col name, part regclass,
    force_after interval DEFAULT NULL, max_lag interval DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    backlogs bigint[] := '{}';
BEGIN
    CALL tool.commit(force_after, max_lag);
    IF tool.is_due(tbl, col, part, 'validate') THEN
        CALL tool.commit(force_after, max_lag);
        PERFORM tool.stop_mirrors(part, false);
        WHILE backlogs IS NOT NULL LOOP
            CALL tool.commit(force_after, max_lag);
            backlogs := tool.catch_up_round(part, backlogs);
        END LOOP;
        CALL tool.commit(force_after, max_lag);
        PERFORM tool.count_rows(part);
    END IF;
END
$$;
