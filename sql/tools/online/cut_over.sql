-- The cut-over: one transaction that replaces the tables, and then sets the default as the offline way does.

-- Fails unless every table is ready. Returns when their mirrors began, and a horizon below which their logs are empty.
CREATE OR REPLACE FUNCTION tool.readiness_of(tbl regclass, col name, layout api.snowflake_layout, adopts boolean) RETURNS record.readiness
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
DECLARE
    horizon CONSTANT xid8 := pg_snapshot_xmin(pg_current_snapshot());
    scope CONSTANT record.scope := tool.online_scope(tool.request_for(tbl, col, layout, adopts));
BEGIN
    PERFORM tool.require_fresh_snapshots(), tool.refuse_stored_oids(scope), tool.refuse_stale_values(scope);
    RETURN (tool.require_ready(scope, '0'), horizon)::record.readiness;
END
$$;

-- Fails unless each shadow fits its table and mirrors it. Returns the transactions that started the mirrors.
CREATE OR REPLACE FUNCTION tool.require_ready(scope record.scope, horizon xid8) RETURNS xid[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    copied record;
    shadow record.shadow;
    phase text;
    mirrors xid[] := '{}';
BEGIN
    FOR copied IN SELECT * FROM tool.copied_tables(scope.narrow) LOOP
        shadow := tool.shadow_of(copied.part);
        phase := CASE WHEN (shadow.key, shadow.wide) = (scope.keys[1], copied.wide) THEN tool.phase(shadow) ELSE 'add shadows' END;
        IF phase = 'cut over' AND tool.backlog(shadow.log, horizon) > 0 THEN
            phase := 'validate';
        END IF;
        -- The shadow of a partition that is gone would bring its rows back.
        IF (SELECT count(*) FROM pg_inherits WHERE inhparent = shadow.copy)
            > (SELECT count(*) FROM pg_inherits WHERE inhparent = shadow.tbl) THEN
            phase := 'add shadows';
        END IF;
        IF phase <> 'cut over' THEN
            PERFORM tool.require_step(false, format('%s needs the phase "%s"', copied.part::regclass, phase));
        ELSIF copied.is_leaf THEN
            mirrors := mirrors || tool.mirror_xid(shadow.log);
        END IF;
    END LOOP;
    RETURN mirrors;
END
$$;

-- The transactions and standbys whose snapshots may be older than a mirror; NULL for none. Later calls
-- pass the last answer: others may keep coming with as low an xmin, but they see the mirrors.
CREATE OR REPLACE FUNCTION tool.older_snapshots(readiness record.readiness, awaited text[], since timestamptz) RETURNS text[]
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
DECLARE
    youngest CONSTANT integer := (SELECT min(age(mirror)) FROM unnest(readiness.mirrors) AS mirror);
    who text;
    older text[];
    pids integer[];
    overdue CONSTANT interval := clock_timestamp() - since - tool.force_after();
BEGIN
    WITH holder (id, name, oldest, pid) AS (
        -- An autovacuum worker has no user, and reads no table by its snapshot.
        SELECT virtualxid, 'process ' || pid, backend_xmin, pid FROM pg_stat_activity JOIN pg_locks USING (pid)
        WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid() AND virtualxid = virtualtransaction
        UNION ALL
        -- A standby tells of its snapshots if it has hot_standby_feedback.
        SELECT pid::text, 'the standby of process ' || pid, backend_xmin, NULL FROM pg_stat_replication
        UNION ALL
        SELECT slot_name, 'the standby of slot ' || slot_name, xmin, NULL FROM pg_replication_slots WHERE active AND slot_type = 'physical'
    )
    SELECT array_agg(id), string_agg(name, ', '), array_agg(pid) INTO older, who, pids FROM holder
    WHERE age(oldest) >= youngest AND (awaited IS NULL OR id = ANY (awaited));
    IF older IS DISTINCT FROM awaited AND older IS NOT NULL THEN
        RAISE NOTICE 'waiting for the older snapshots of %', who;
    END IF;
    PERFORM tool.end_work_of(pids, overdue > '200 ms') WHERE overdue >= '0';
    RETURN older;
END
$$;

-- Checks that new IDs will sort after the existing keys, before any exclusive lock.
CREATE OR REPLACE FUNCTION tool.check_keys(request record.request) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    scope CONSTANT record.scope := tool.scope_of(request);
    key CONSTANT record.column := scope.new_keys[1];
    target CONSTANT api.snowflake_layout := tool.target_layout(key, scope.layout);
BEGIN
    PERFORM tool.require_known_layouts(scope);
    IF key = ANY (scope.narrow) AND core.first_timed_id(target) > 2147483647 THEN
        -- No integer can be too high or hold a time, so the table need not be read.
        PERFORM tool.assert_after(2147483647, target);
    ELSIF key IS NOT NULL THEN
        PERFORM tool.assert_key(request.keys[1].tbl, request.keys[1].col, target);
    END IF;
END
$$;

-- The cut-over's transaction.
CREATE OR REPLACE FUNCTION tool.cut_over_now(
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean, readiness record.readiness
) RETURNS void LANGUAGE plpgsql VOLATILE @pinned@ AS $$
DECLARE
    request CONSTANT record.request := tool.request_for(tbl, col, layout, adopts);
    scope CONSTANT record.scope := tool.online_scope(request);
    named CONSTANT text := format('%s.%I', tbl, col);
BEGIN
    PERFORM tool.require_fresh_snapshots(), tool.require_step(readiness.horizon IS NOT NULL, 'nothing is known to be ready');
    IF scope.relations <> '{}' THEN
        PERFORM tool.read_and_let_go('$2', 'tool.check_keys($1)', request, scope.relations);
        PERFORM tool.keep_unpublished(tool.shadow_of(part)) FROM tool.copied_tables(scope.narrow);
        PERFORM tool.swap_tables(request, readiness);
        RAISE NOTICE '% has been cut over', named;
    END IF;
END
$$;

-- The step "cut over".
CREATE OR REPLACE PROCEDURE tool.cut_over_key(
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean,
    force_after interval DEFAULT NULL, max_lag interval DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    readiness record.readiness;
    awaited pg_catalog.text[];
    since pg_catalog.timestamptz;
BEGIN
    CALL tool.commit(force_after, max_lag);
    readiness := tool.readiness_of(tbl, col, layout, adopts);
    since := pg_catalog.clock_timestamp();
    LOOP
        awaited := tool.older_snapshots(readiness, awaited, since);
        CALL tool.commit(force_after, max_lag);
        EXIT WHEN awaited IS NULL;
        PERFORM pg_catalog.pg_sleep(0.02);
    END LOOP;
    PERFORM tool.cut_over_now(tbl, col, layout, adopts, readiness);
END
$$;
