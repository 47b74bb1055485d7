-- Replacing the tables. All that can be is worked out first. Under the locks, a cheap look at the catalogs shows that it still holds.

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

-- Changes with any catalog row that says something of these objects. tool.pin() writes some rows anew, so those go by their content.
CREATE OR REPLACE FUNCTION tool.version_of(objects record.object[]) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    catalogs CONSTANT oid[] := ARRAY(SELECT DISTINCT catalog FROM unnest(objects));
    ids CONSTANT oid[] := ARRAY(SELECT object FROM unnest(objects));
    relations CONSTANT oid[] := tool.among(objects, 'pg_class');
BEGIN
    RETURN (SELECT (count(*), sum(hashtextextended(mark COLLATE "C", 0))) FROM (
        SELECT (oid, relname, relnamespace, relowner, relfilenode, reltablespace, relrowsecurity, relforcerowsecurity, relreplident,
            relispopulated, reloptions, coalesce(relacl, acldefault('r', relowner)))::text FROM pg_class WHERE oid = ANY (relations)
        UNION ALL SELECT a::text FROM pg_attribute a WHERE attrelid = ANY (relations) AND attnum > 0
        UNION ALL SELECT (oid, typacl)::text FROM pg_type WHERE oid = ANY (tool.among(objects, 'pg_type'))
        UNION ALL SELECT p::text FROM pg_proc p WHERE oid = ANY (tool.among(objects, 'pg_proc'))
        UNION ALL SELECT xmin::text FROM pg_depend WHERE refclassid = ANY (catalogs) AND refobjid = ANY (ids)
        UNION ALL SELECT xmin::text FROM pg_depend WHERE deptype IN ('e', 'x') AND classid = ANY (catalogs) AND objid = ANY (ids)
        UNION ALL SELECT xmin::text FROM pg_description WHERE objoid = ANY (ids)
        UNION ALL SELECT xmin::text FROM pg_seclabel WHERE objoid = ANY (ids)
        UNION ALL SELECT xmin::text FROM pg_index WHERE indrelid = ANY (relations)
        UNION ALL SELECT xmin::text FROM pg_constraint WHERE conrelid = ANY (relations)
        UNION ALL SELECT xmin::text FROM pg_trigger WHERE tgrelid = ANY (relations)
        UNION ALL SELECT xmin::text FROM pg_policy WHERE polrelid = ANY (relations)
        UNION ALL SELECT xmin::text FROM pg_rewrite WHERE ev_class = ANY (relations)
        UNION ALL SELECT xmin::text FROM pg_statistic_ext WHERE stxrelid = ANY (relations)
        UNION ALL SELECT xmin::text FROM pg_sequence WHERE seqrelid = ANY (relations)
        UNION ALL SELECT xmin::text FROM pg_inherits WHERE inhrelid = ANY (relations)
        UNION ALL SELECT srsubid::text FROM pg_subscription_rel WHERE srrelid = ANY (relations)
        UNION ALL SELECT xmin::text FROM pg_default_acl
        UNION ALL SELECT xmin::text FROM pg_publication
        -- The statements name what the objects use, too.
        UNION ALL SELECT pg_describe_object(refclassid, refobjid, 0) FROM (
            SELECT refclassid, refobjid FROM pg_depend WHERE classid = ANY (catalogs) AND objid = ANY (ids)
                AND refobjid NOT IN (SELECT unnest(ids))
            UNION SELECT refclassid, refobjid FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = ('pg_rewrite'::regclass, r.oid)
            WHERE ev_class = ANY (relations)) AS used
    ) AS marks (mark))::text;
END
$$;

-- Changes with any change of these tables' columns, even one that is taken back: the log may have missed writes meanwhile.
CREATE OR REPLACE FUNCTION tool.column_versions(shadows record.shadow[]) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.digest(ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = ANY (ARRAY(SELECT tbl FROM unnest(shadows))) ORDER BY attrelid, attnum)::text);
$$;

-- A swap with its statements, as of one snapshot. It fails unless all is ready. With no readiness it is for a rehearsal.
CREATE OR REPLACE FUNCTION tool.prepare_swap(
    request record.request, readiness record.readiness, twinned oid[], twins_sql text[]
) RETURNS record.swap
    LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
DECLARE
    is_real CONSTANT boolean := readiness.horizon IS NOT NULL;
    swap record.swap := tool.swap_of(request);
BEGIN
    swap.watched := swap.objects || tool.closure('pg_class', ARRAY(SELECT unnest(ARRAY[copy, log]) FROM unnest(swap.shadows)))
        || ARRAY(SELECT ('pg_class'::regclass, unnest)::record.object FROM unnest(swap.relations));
    swap.version := tool.column_versions(swap.shadows) || tool.version_of(swap.watched);
    PERFORM tool.refuse_obstacles(swap.scope, true), tool.refuse_online_obstacles(swap.scope, swap.objects);
    IF is_real THEN
        PERFORM tool.require_step(tool.require_ready(swap.scope, readiness.horizon) = readiness.mirrors, 'a mirror has started anew');
        PERFORM tool.require_step(twins_sql = ARRAY(SELECT tool.twins_sql(swap.scope, swap.shadows, twinned)), 'a view has changed');
    END IF;
    swap.description := tool.describe(swap.objects, true);
    swap.replacing := ARRAY(SELECT tool.swap_sql(swap.scope, swap.shadows, swap.objects, twinned, is_real) WHERE swap.shadows <> '{}');
    swap.adopting := ARRAY(SELECT sql FROM tool.default_steps(swap.scope));
    RETURN swap;
END
$$;

-- Replaces the tables, or rehearses that over empty shadows.
CREATE OR REPLACE FUNCTION tool.swap_tables(request record.request, readiness record.readiness) RETURNS void
    LANGUAGE plpgsql VOLATILE SET default_tablespace = '' SET check_function_bodies = off @path@ AS $$
#variable_conflict use_column
DECLARE
    swap record.swap := tool.swap_of(request);
    twinned CONSTANT oid[] := tool.twinned_views(ARRAY(SELECT tbl FROM unnest(swap.shadows)),
        CASE WHEN readiness.horizon IS NOT NULL THEN swap.objects ELSE '{}' END);
    twins_sql CONSTANT text[] := ARRAY(SELECT tool.twins_sql(swap.scope, swap.shadows, twinned));
    prepare CONSTANT text := format('tool.prepare_swap($1, $2, %L, %L)', twinned, twins_sql);
    needs CONSTANT text := '(tool.swap_of($1)).relations';
BEGIN
    PERFORM tool.execute_all(twins_sql);
    FOR round IN 1..3 LOOP
        swap := tool.read_and_let_go(needs, prepare, request, readiness)::record.swap;
        BEGIN
            PERFORM tool.with_locks('ACCESS EXCLUSIVE', '100 ms', '($1).relations', 'tool.replace_tables($1, $2)', swap, readiness);
            RETURN;
        EXCEPTION WHEN SQLSTATE 'SFOLD' THEN
            RAISE NOTICE 'the schema changed as we waited for locks; planning again';
        END;
    END LOOP;
    -- It keeps changing, as by a TRUNCATE every second.
    PERFORM tool.with_locks('ACCESS EXCLUSIVE', '100 ms', needs, format('tool.replace_tables(%s, $2)', prepare), request, readiness);
EXCEPTION WHEN SQLSTATE 'SFOLD' THEN
    PERFORM tool.require_same_plan(false);
END
$$;

-- The work of a swap, under its locks. It raises SFOLD if the statements are out of date.
CREATE OR REPLACE FUNCTION tool.replace_tables(swap record.swap, readiness record.readiness) RETURNS void
    LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    scope record.scope := swap.scope;
    tables CONSTANT oid[] := ARRAY(SELECT tbl FROM unnest(swap.shadows));
    columns CONSTANT text := tool.column_versions(swap.shadows);
    counters text[];
    late_writes text[];
    shadow record.shadow;
    unproved jsonb;
BEGIN
    -- GRANT takes no lock. Writing their catalog rows keeps it from slipping in between our reading and dropping.
    PERFORM tool.pin_rights(unnest(tables));
    PERFORM tool.execute_all(ARRAY(
        SELECT format('ALTER ROUTINE %s RESET geqo_seed', unnest(tool.among(swap.objects, 'pg_proc'))::regprocedure)));
    IF columns || tool.version_of(swap.watched) <> swap.version THEN
        RAISE SQLSTATE 'SFOLD';
    END IF;
    IF readiness.horizon IS NOT NULL THEN
        PERFORM tool.require_step(false, format('%s needs the phase "validate"', tbl::regclass))
        FROM unnest(swap.shadows) WHERE tool.backlog(log, readiness.horizon) > 0;
        -- A bigint key may have got a higher value since it was checked. Only an index makes that cheap to see.
        PERFORM tool.assert_key(attrelid::regclass, attname, tool.target_layout(key, scope.layout))
        FROM unnest(scope.new_keys) AS key JOIN pg_attribute ON (attrelid, attnum) = (key.relation, key.number)
        WHERE key <> ALL (scope.narrow) AND EXISTS (
            SELECT FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam
            WHERE (indrelid, indkey[0], amname) = (key.relation, key.number, 'btree') AND indisvalid AND indpred IS NULL);
    END IF;
    scope.views := ARRAY(SELECT oid FROM pg_class WHERE oid = ANY (tool.among(swap.objects, 'pg_class')) AND relkind IN ('v', 'm'));
    PERFORM tool.recompile_functions(scope);
    counters := ARRAY(SELECT tool.counter_sql(sequence) FROM tool.sequences_of(tables) WHERE is_identity);
    late_writes := ARRAY(SELECT tool.last_write_sql(scope.new_keys));

    PERFORM tool.run_steps(scope.subject, swap.replacing || counters, NULL);
    -- What an event trigger or a user has put on a shadow must not stay either.
    PERFORM tool.require_same(swap.description, tool.describe(tool.closure('pg_class', ARRAY(SELECT copy FROM unnest(swap.shadows))), true),
        'Nothing was changed. Grant its privileges as its owner; or if it is only on a shadow, drop it there, and disable '
        'any event trigger that made it. Otherwise use the offline way.');
    PERFORM tool.run_steps(scope.subject, late_writes || swap.adopting, NULL);

    unproved := (SELECT jsonb_object_agg(host, keys) FROM (
        SELECT host, array_agg(DISTINCT key) FROM tool.marked_foreign_keys(), unnest(ARRAY[relation, referenced]) AS host GROUP BY host
    ) AS marked (host, keys));
    FOREACH shadow IN ARRAY swap.shadows LOOP
        shadow.successor := shadow.copy;
        shadow.unproved := ARRAY(SELECT jsonb_array_elements_text(unproved -> shadow.copy::text)::oid);
        PERFORM tool.save(shadow);
    END LOOP;
END
$$;
