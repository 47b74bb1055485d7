-- The first step: prove that the migration can end, and then give each table its shadow.

-- Checks and rehearses a migration, and discards what is stale. Returns the shadows that are to be made.
CREATE OR REPLACE FUNCTION tool.missing_shadows(
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean, subscribers_ready boolean
) RETURNS record.shadow[] LANGUAGE plpgsql VOLATILE @pinned@ AS $$
DECLARE
    request CONSTANT record.request := tool.request_for(tbl, col, layout, adopts);
    scope CONSTANT record.scope := tool.online_scope(request);
    missing record.shadow[] := '{}';
    shadow record.shadow;
BEGIN
    PERFORM tool.require_fresh_snapshots(), tool.require_ready_subscribers(scope, subscribers_ready), tool.refuse_stored_oids(scope);
    PERFORM tool.refuse_stale_values(scope);
    PERFORM tool.discard(tool.stale_logs(scope));
    PERFORM tool.rehearse(request, true);
    shadow.key := scope.keys[1];
    FOR shadow.tbl, shadow.wide IN SELECT part, wide FROM tool.copied_tables(scope.narrow) WHERE (tool.shadow_of(part)).log IS NULL LOOP
        missing := missing || shadow;
    END LOOP;
    RETURN missing;
END
$$;

-- Makes a shadow and starts its log, while no writer is at work.
CREATE OR REPLACE FUNCTION tool.start_log(wanted record.shadow) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    shadow record.shadow;
BEGIN
    -- Another session may have come first.
    IF (tool.shadow_of(wanted.tbl)).log IS NOT NULL THEN
        RETURN;
    END IF;
    shadow := tool.make_shadow(wanted.tbl, wanted.key, wanted.wide);
    PERFORM tool.execute_all(ARRAY(SELECT tool.trigger_setup_sql(shadow) WHERE shadow.file IS NOT NULL));
    -- Every row beyond these pages will be in the log.
    shadow.next_page := 0;
    shadow.end_page := pg_relation_size(wanted.tbl) / current_setting('block_size')::integer;
    shadow.definition := tool.definition(wanted.tbl);
    PERFORM tool.save(shadow);
END
$$;

-- One transaction of the step "add shadows".
CREATE OR REPLACE FUNCTION tool.add_shadow(wanted record.shadow) RETURNS void
    LANGUAGE sql VOLATILE STRICT @pinned@ AS $$
    SELECT tool.require_owner(wanted.tbl), tool.require_fresh_snapshots();
    SELECT tool.with_locks('SHARE ROW EXCLUSIVE', '100 ms', 'ARRAY[($1).tbl]', 'tool.start_log($1)', wanted);
$$;

-- The step "add shadows".
CREATE OR REPLACE PROCEDURE tool.start_online(
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean, subscribers_ready boolean,
    force_after interval DEFAULT NULL, max_lag interval DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    missing record.shadow[];
    wanted record.shadow;
BEGIN
    CALL tool.commit(force_after, max_lag);
    missing := tool.missing_shadows(tbl, col, layout, adopts, subscribers_ready);
    FOREACH wanted IN ARRAY missing LOOP
        CALL tool.commit(force_after, max_lag);
        PERFORM tool.add_shadow(wanted);
    END LOOP;
END
$$;
