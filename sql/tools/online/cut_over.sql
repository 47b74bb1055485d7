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
CREATE OR REPLACE FUNCTION tool.older_snapshots(readiness record.readiness, awaited text[]) RETURNS text[]
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
DECLARE
    youngest CONSTANT integer := (SELECT min(age(mirror)) FROM unnest(readiness.mirrors) AS mirror);
    who text;
    older text[];
BEGIN
    WITH holder (id, name, oldest) AS (
        -- An autovacuum worker has no user, and reads no table by its snapshot.
        SELECT virtualxid, 'process ' || pid, backend_xmin FROM pg_stat_activity JOIN pg_locks USING (pid)
        WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid() AND virtualxid = virtualtransaction
        UNION ALL
        -- A standby tells of its snapshots if it has hot_standby_feedback.
        SELECT pid::text, 'the standby of process ' || pid, backend_xmin FROM pg_stat_replication
        UNION ALL
        SELECT slot_name, 'the standby of slot ' || slot_name, xmin FROM pg_replication_slots WHERE active AND slot_type = 'physical'
    )
    SELECT array_agg(id), string_agg(name, ', ') INTO older, who FROM holder
    WHERE age(oldest) >= youngest AND (awaited IS NULL OR id = ANY (awaited));
    IF older IS DISTINCT FROM awaited AND older IS NOT NULL THEN
        RAISE NOTICE 'waiting for the older snapshots of %', who;
    END IF;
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

-- All that a swap touches. This takes no lock.
CREATE OR REPLACE FUNCTION tool.swap_of(request record.request) RETURNS record.swap
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    swap record.swap;
    tables oid[];
BEGIN
    swap.scope := tool.scope_of(request);
    tables := ARRAY(SELECT part FROM tool.copied_tables((swap.scope).narrow));
    swap.shadows := ARRAY(SELECT tool.shadow_of(part) FROM unnest(tables) AS part);
    swap.objects := tool.closure('pg_class', tables);
    -- In the order in which a query would lock them: views from the top, then tables, then sequences.
    swap.relations := ARRAY(
        SELECT touched FROM (
            SELECT object, -place FROM tool.free_standing(swap.objects) WHERE catalog = 'pg_class'::regclass
            UNION ALL SELECT tool.hosts(swap.objects), 1
            UNION ALL SELECT confrelid, 1 FROM pg_constraint WHERE oid = ANY (tool.among(swap.objects, 'pg_constraint'))
            UNION ALL SELECT unnest((swap.scope).relations), 2
            UNION ALL SELECT sequence, 2 FROM tool.sequences_of(tables)
            UNION ALL SELECT copy, 3 FROM unnest(swap.shadows)
        ) AS ranked (touched, rank) WHERE touched > 0 GROUP BY touched ORDER BY min(rank), touched);
    RETURN swap;
END
$$;

-- Replaces the tables, once all is locked and still ready. With no readiness it is a rehearsal over empty shadows.
CREATE OR REPLACE FUNCTION tool.swap_tables(request record.request, readiness record.readiness) RETURNS void
    LANGUAGE plpgsql VOLATILE SET default_tablespace = '' SET check_function_bodies = off @path@ AS $$
#variable_conflict use_column
DECLARE
    is_real CONSTANT boolean := readiness.horizon IS NOT NULL;
    swap CONSTANT record.swap := tool.swap_of(request);
    twinned CONSTANT oid[] := tool.twinned_views(ARRAY(SELECT tbl FROM unnest(swap.shadows)),
        CASE WHEN is_real THEN swap.objects ELSE '{}' END);
    twins_sql CONSTANT text[] := ARRAY(SELECT tool.twins_sql(swap.scope, swap.shadows, twinned));
BEGIN
    PERFORM tool.execute_all(twins_sql);
    -- This fills the caches that will be needed under the locks.
    PERFORM tool.read_and_let_go('($1).relations',
        '(SELECT (count(*), tool.describe(($1).objects, true)) FROM tool.swap_sql(($1).scope, ($1).shadows, ($1).objects, $2, false))',
        swap, twinned);
    PERFORM tool.with_locks('ACCESS EXCLUSIVE', '100 ms', '(tool.swap_of($1)).relations',
        format('tool.swap_if_ready(tool.swap_of($1), $2, %L, %L)', twinned, twins_sql), request, readiness);
END
$$;

-- Checks under the locks that all is as it was, and swaps.
CREATE OR REPLACE FUNCTION tool.swap_if_ready(swap record.swap, readiness record.readiness, twinned oid[], twins_sql text[]) RETURNS void
    LANGUAGE plpgsql VOLATILE @path@ AS $$
DECLARE
    is_real CONSTANT boolean := readiness.horizon IS NOT NULL;
BEGIN
    PERFORM tool.refuse_obstacles(swap.scope, true), tool.refuse_online_obstacles(swap.scope, swap.objects);
    IF is_real THEN
        PERFORM tool.require_step(tool.require_ready(swap.scope, readiness.horizon) = readiness.mirrors, 'a mirror has started anew');
        PERFORM tool.require_step(twins_sql = ARRAY(SELECT tool.twins_sql(swap.scope, swap.shadows, twinned)), 'a view has changed');
    END IF;
    PERFORM tool.replace_tables(swap, twinned, is_real);
END
$$;

-- The work of a swap, under its locks.
CREATE OR REPLACE FUNCTION tool.replace_tables(swap record.swap, twinned oid[], is_real boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    scope record.scope := swap.scope;
    before jsonb;
    adopting text[];
    shadow record.shadow;
BEGIN
    -- A bigint key may have got a higher value since it was checked. Only an index makes that cheap to see.
    PERFORM tool.assert_key(attrelid::regclass, attname, tool.target_layout(key, scope.layout))
    FROM unnest(scope.new_keys) AS key JOIN pg_attribute ON (attrelid, attnum) = (key.relation, key.number)
    WHERE is_real AND key <> ALL (scope.narrow) AND EXISTS (
        SELECT FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam
        WHERE (indrelid, indkey[0], amname) = (key.relation, key.number, 'btree') AND indisvalid AND indpred IS NULL);

    -- GRANT takes no lock. Writing their catalog rows keeps it from slipping in between our reading and dropping.
    PERFORM tool.pin(tbl) FROM unnest(swap.shadows);
    PERFORM tool.execute_all(ARRAY(
        SELECT format('ALTER %s RESET geqo_seed', named) FROM tool.free_standing(swap.objects) WHERE catalog = 'pg_proc'::regclass));
    before := tool.describe(swap.objects, true);
    scope.views := ARRAY(SELECT object FROM tool.free_standing(swap.objects) WHERE catalog = 'pg_class'::regclass);
    PERFORM tool.recompile_functions(scope), tool.note_last_writes(scope.new_keys);
    -- That may have made triggers again.
    swap.objects := tool.closure('pg_class', ARRAY(SELECT tbl FROM unnest(swap.shadows)));

    adopting := ARRAY(SELECT sql FROM tool.default_steps(swap.scope));
    PERFORM tool.run_steps(scope.subject,
        ARRAY(SELECT tool.swap_sql(swap.scope, swap.shadows, swap.objects, twinned, is_real) WHERE swap.shadows <> '{}'), NULL);
    -- What an event trigger or a user has put on a shadow must not stay either.
    PERFORM tool.require_same(before, tool.describe(tool.closure('pg_class', ARRAY(SELECT copy FROM unnest(swap.shadows))), true),
        'Nothing was changed. Grant its privileges as its owner; or if it is only on a shadow, drop it there, and disable '
        'any event trigger that made it. Otherwise use the offline way.');

    PERFORM tool.run_steps(scope.subject, adopting, NULL);
    FOREACH shadow IN ARRAY swap.shadows LOOP
        shadow.successor := shadow.copy;
        shadow.unproved := ARRAY(SELECT key FROM tool.marked_foreign_keys() WHERE shadow.copy IN (relation, referenced));
        PERFORM tool.save(shadow);
    END LOOP;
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
        PERFORM tool.swap_tables(request, readiness);
        RAISE NOTICE '% has been cut over', named;
    END IF;
END
$$;

-- The step "cut over".
CREATE OR REPLACE PROCEDURE tool.cut_over_key(tbl regclass, col name, layout api.snowflake_layout, adopts boolean)
    LANGUAGE plpgsql AS $$
DECLARE
    readiness record.readiness;
    awaited pg_catalog.text[];
BEGIN
    CALL tool.commit();
    readiness := tool.readiness_of(tbl, col, layout, adopts);
    LOOP
        awaited := tool.older_snapshots(readiness, awaited);
        CALL tool.commit();
        EXIT WHEN awaited IS NULL;
        PERFORM pg_catalog.pg_sleep(0.02);
    END LOOP;
    PERFORM tool.cut_over_now(tbl, col, layout, adopts, readiness);
END
$$;
