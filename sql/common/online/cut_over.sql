-- The cut-over: one transaction that replaces the tables, and then sets the default as the offline way does.

-- Fails unless every table is ready. Returns when their mirrors began, and a horizon below which their logs are empty.
CREATE OR REPLACE FUNCTION our.readiness_of(tbl regclass, col name, layout api.snowflake_layout, adopts boolean) RETURNS our.readiness
    LANGUAGE plpgsql VOLATILE @entry@ AS $$
DECLARE
    horizon CONSTANT xid8 := pg_snapshot_xmin(pg_current_snapshot());
    scope CONSTANT our.scope := our.online_scope(our.request_for(tbl, col, layout, adopts));
BEGIN
    PERFORM our.require_fresh_snapshots(), our.refuse_stored_oids(scope), our.refuse_stale_values(scope);
    RETURN (our.require_ready(scope, '0'::xid8), horizon)::our.readiness;
END
$$;

-- Fails unless each shadow fits its table and mirrors it. Returns the transactions that started the mirrors.
CREATE OR REPLACE FUNCTION our.require_ready(scope our.scope, horizon xid8) RETURNS xid[]
    LANGUAGE plpgsql STABLE STRICT @inner@ AS $$
DECLARE
    copied record;
    shadow our.shadow;
    phase text;
    mirrors xid[] := '{}';
BEGIN
    FOR copied IN SELECT * FROM our.copied_tables(scope.narrow) LOOP
        shadow := our.shadow_of(copied.part);
        phase := CASE WHEN (shadow.key, shadow.wide) = (scope.keys[1], copied.wide) THEN our.phase(shadow) ELSE 'add shadows' END;
        IF phase = 'cut over' AND our.backlog(shadow.log, horizon) > 0 THEN
            phase := 'validate';
        END IF;
        -- The shadow of a partition that is gone would bring its rows back.
        IF (SELECT count(*) FROM pg_inherits WHERE inhparent = shadow.copy)
            > (SELECT count(*) FROM pg_inherits WHERE inhparent = shadow.tbl) THEN
            phase := 'add shadows';
        END IF;
        IF phase <> 'cut over' THEN
            PERFORM our.require_step(false, format('%s needs the phase "%s"', copied.part::regclass, phase));
        ELSIF copied.is_leaf THEN
            mirrors := mirrors || our.mirror_xid(shadow.log);
        END IF;
    END LOOP;
    RETURN mirrors;
END
$$;

-- The transactions and standbys whose snapshots may be older than a mirror; NULL for none. Later calls
-- pass the last answer: others may keep coming with as low an xmin, but they see the mirrors.
CREATE OR REPLACE FUNCTION our.older_snapshots(readiness our.readiness, awaited text[]) RETURNS text[]
    LANGUAGE plpgsql VOLATILE @entry@ AS $$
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

-- Checks that new IDs will sort after the existing keys, before any exclusive lock. It leaves no lock behind.
CREATE OR REPLACE FUNCTION our.check_keys(request our.request) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @inner@ AS $$
DECLARE
    attempt our.attempt := our.first_attempt('ACCESS SHARE'::text, interval '400 ms');
    scope CONSTANT our.scope := our.scope_of(request);
    key CONSTANT our.column := scope.new_keys[1];
    target CONSTANT api.snowflake_layout := our.target_layout(key, scope.layout);
BEGIN
    attempt.relations := scope.relations;
    WHILE key IS NOT NULL LOOP
        BEGIN
            PERFORM our.require_known_layouts(scope);
            IF key = ANY (scope.narrow) AND our.first_timed_id(target) > 2147483647 THEN
                -- No integer can be too high or hold a time, so the table need not be read.
                PERFORM api.snowflake_assert_after(2147483647::bigint, target);
            ELSE
                PERFORM our.assert_key(request.keys[1].tbl, request.keys[1].col, target);
            END IF;
            RAISE SQLSTATE 'SFUND';
        EXCEPTION
            WHEN SQLSTATE 'SFUND' THEN EXIT;
            WHEN lock_not_available OR deadlock_detected THEN attempt := our.wait_for_holders(attempt);
        END;
    END LOOP;
    PERFORM our.end_attempts(attempt);
END
$$;

-- All that a swap touches. This takes no lock.
CREATE OR REPLACE FUNCTION our.swap_of(request our.request) RETURNS our.swap
    LANGUAGE plpgsql STABLE STRICT @inner@ AS $$
DECLARE
    swap our.swap;
    tables oid[];
BEGIN
    swap.scope := our.scope_of(request);
    tables := ARRAY(SELECT part FROM our.copied_tables((swap.scope).narrow));
    swap.shadows := ARRAY(SELECT our.shadow_of(part) FROM unnest(tables) AS part);
    swap.objects := our.closure('pg_class'::regclass, tables);
    -- In the order in which a query would lock them: views from the top, then tables, then sequences.
    swap.relations := ARRAY(
        SELECT touched FROM (
            SELECT object, -place FROM our.free_standing(swap.objects) WHERE catalog = 'pg_class'::regclass
            UNION ALL SELECT our.hosts(swap.objects), 1
            UNION ALL SELECT confrelid, 1 FROM pg_constraint WHERE oid = ANY (our.among(swap.objects, 'pg_constraint'::regclass))
            UNION ALL SELECT unnest((swap.scope).relations), 2
            UNION ALL SELECT sequence, 2 FROM our.sequences_of(tables)
            UNION ALL SELECT copy, 3 FROM unnest(swap.shadows)
        ) AS ranked (touched, rank) WHERE touched > 0 GROUP BY touched ORDER BY min(rank), touched);
    RETURN swap;
END
$$;

-- Replaces the tables, once all is locked and still ready. With no readiness it is a rehearsal over empty shadows.
CREATE OR REPLACE FUNCTION our.swap_tables(request our.request, readiness our.readiness) RETURNS void
    LANGUAGE plpgsql VOLATILE SET default_tablespace = '' SET check_function_bodies = off @inner@ AS $$
DECLARE
    is_real CONSTANT boolean := readiness.horizon IS NOT NULL;
    swap our.swap := our.swap_of(request);
    twinned CONSTANT oid[] := our.twinned_views(ARRAY(SELECT tbl FROM unnest(swap.shadows)),
        CASE WHEN is_real THEN swap.objects ELSE '{}' END);
    twins_sql CONSTANT text[] := ARRAY(SELECT our.twins_sql(swap.scope, swap.shadows, twinned));
    attempt our.attempt;
    statement text;
BEGIN
    FOREACH statement IN ARRAY twins_sql LOOP
        EXECUTE statement;
    END LOOP;
    attempt := our.first_attempt('ACCESS EXCLUSIVE'::text, interval '100 ms');
    LOOP
        BEGIN
            -- This fills the caches that will be needed under the locks.
            IF attempt.number = 1 THEN
                PERFORM our.swap_sql(swap.scope, swap.shadows, swap.objects, twinned, is_real);
                PERFORM our.inventory(swap.objects), our.calls_of(swap.objects);
            END IF;
            attempt := our.lock_all(attempt, swap.relations);
            PERFORM our.require_locks(attempt, attempt.relations);
            swap := our.swap_of(request);
            PERFORM our.require_locks(attempt, swap.relations);
            PERFORM our.refuse_obstacles(swap.scope, true), our.refuse_online_obstacles(swap.scope, swap.objects);
            IF is_real THEN
                PERFORM our.require_step(our.require_ready(swap.scope, readiness.horizon) = readiness.mirrors,
                    'a mirror has started anew'::text);
                PERFORM our.require_step(twins_sql = ARRAY(SELECT our.twins_sql(swap.scope, swap.shadows, twinned)),
                    'a view has changed'::text);
            END IF;
            PERFORM our.replace_tables(swap, twinned, is_real);
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            attempt := our.wait_for_holders(attempt);
        END;
    END LOOP;
    PERFORM our.end_attempts(attempt);
END
$$;

-- The work of a swap, under its locks.
CREATE OR REPLACE FUNCTION our.replace_tables(swap our.swap, twinned oid[], is_real boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @inner@ AS $$
DECLARE
    scope our.scope := swap.scope;
    calls CONSTANT jsonb := our.calls_of(swap.objects);
    before text[];
    replacing text[];
    adopting text[];
    statement text;
    successors our.object[];
    after text[];
    lost text;
    shadow our.shadow;
    detail text;
BEGIN
    -- A bigint key may have got a higher value since it was checked. Only an index makes that cheap to see.
    PERFORM our.assert_key(attrelid::regclass, attname, our.target_layout(key, scope.layout))
    FROM unnest(scope.new_keys) AS key JOIN pg_attribute ON (attrelid, attnum) = (key.relation, key.number)
    WHERE is_real AND key <> ALL (scope.narrow) AND EXISTS (
        SELECT FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam
        WHERE (indrelid, indkey[0], amname) = (key.relation, key.number, 'btree') AND indisvalid AND indpred IS NULL);

    -- GRANT takes no lock. Writing their catalog rows keeps it from slipping in between our reading and dropping.
    PERFORM our.pin(tbl) FROM unnest(swap.shadows);
    FOR statement IN SELECT format('ALTER %s RESET geqo_seed', named)
        FROM our.free_standing(swap.objects) WHERE catalog = 'pg_proc'::regclass LOOP
        EXECUTE statement;
    END LOOP;
    scope.views := ARRAY(SELECT object FROM our.free_standing(swap.objects) WHERE catalog = 'pg_class'::regclass);
    PERFORM our.recompile_functions(scope), our.note_last_writes(scope.new_keys);
    -- That may have made triggers again.
    swap.objects := our.closure('pg_class'::regclass, ARRAY(SELECT tbl FROM unnest(swap.shadows)));

    before := our.inventory(swap.objects);
    replacing := ARRAY(SELECT our.swap_sql(swap.scope, swap.shadows, swap.objects, twinned, is_real) WHERE swap.shadows <> '{}');
    adopting := ARRAY(SELECT sql FROM our.default_steps(swap.scope));
    FOREACH statement IN ARRAY replacing LOOP
        EXECUTE statement;
    END LOOP;
    statement := NULL;
    successors := our.closure('pg_class'::regclass, ARRAY(SELECT copy FROM unnest(swap.shadows)));
    PERFORM our.require_same_calls(calls, our.calls_of(successors));
    after := our.inventory(successors);
    -- What an event trigger or a user has put on a shadow must not stay either.
    SELECT string_agg(DISTINCT split_part(line, ': ', 1), ', ') INTO lost FROM (
        (SELECT unnest(before) EXCEPT SELECT unnest(after)) UNION (SELECT unnest(after) EXCEPT SELECT unnest(before))
    ) AS changed (line);
    PERFORM our.require(lost IS NULL, '0A000'::text, format('cannot %s: this would not stay as it is: %s', scope.subject, lost),
        'Nothing was changed. Grant its privileges as its owner; or if it is only on a shadow, drop it there, and disable '
        'any event trigger that made it. Otherwise use the offline way.'::text);

    FOREACH statement IN ARRAY adopting LOOP
        EXECUTE statement;
    END LOOP;
    FOREACH shadow IN ARRAY swap.shadows LOOP
        shadow.successor := shadow.copy;
        shadow.unproved := ARRAY(SELECT key FROM our.marked_foreign_keys() WHERE shadow.copy IN (relation, referenced));
        PERFORM our.save(shadow);
    END LOOP;
EXCEPTION WHEN syntax_error_or_access_rule_violation OR dependent_objects_still_exist OR feature_not_supported THEN
    IF statement IS NULL THEN
        RAISE;
    END IF;
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    PERFORM our.blame_step(scope.subject, statement, SQLSTATE, SQLERRM, detail);
END
$$;

-- The cut-over's transaction.
CREATE OR REPLACE FUNCTION our.cut_over_now(
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean, readiness our.readiness
) RETURNS void LANGUAGE plpgsql VOLATILE @entry@ AS $$
DECLARE
    request CONSTANT our.request := our.request_for(tbl, col, layout, adopts);
    scope CONSTANT our.scope := our.online_scope(request);
    named CONSTANT text := format('%s.%I', tbl, col);
BEGIN
    PERFORM our.require_fresh_snapshots(), our.require_step(readiness.horizon IS NOT NULL, 'nothing is known to be ready'::text);
    IF scope.relations <> '{}' THEN
        PERFORM our.check_keys(request);
        PERFORM our.swap_tables(request, readiness);
        RAISE NOTICE '% has been cut over', named;
    END IF;
END
$$;

-- The step "cut over".
CREATE OR REPLACE PROCEDURE our.cut_over_key(tbl regclass, col name, layout api.snowflake_layout, adopts boolean)
    LANGUAGE plpgsql AS $$
DECLARE
    readiness our.readiness;
    awaited pg_catalog.text[];
BEGIN
    CALL our.commit();
    readiness := our.readiness_of(tbl, col, layout, adopts);
    LOOP
        awaited := our.older_snapshots(readiness, awaited);
        CALL our.commit();
        EXIT WHEN awaited IS NULL;
        PERFORM pg_catalog.pg_sleep(0.02);
    END LOOP;
    PERFORM our.cut_over_now(tbl, col, layout, adopts, readiness);
END
$$;
