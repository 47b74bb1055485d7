-- The first step: prove that the migration can end, and then give each table its shadow.

-- Goes through a migration with empty shadows, and takes it all back. Only PostgreSQL can tell whether an
-- index or a view works with bigint, and it should do so before hours of copying. The swap needs its locks.
CREATE OR REPLACE FUNCTION tool.rehearse(request record.request, with_swap boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    scope CONSTANT record.scope := tool.scope_of(request);
    copied record;
    shadow record.shadow;
    detail text;
BEGIN
    IF EXISTS (SELECT FROM tool.copied_tables(scope.narrow) JOIN tool.all_shadows() s ON s.tbl = part) THEN
        RETURN;
    END IF;
    PERFORM tool.lock_together(ARRAY(SELECT part FROM tool.copied_tables(scope.narrow)), 'ACCESS SHARE');
    FOR copied IN SELECT * FROM tool.copied_tables(scope.narrow) LOOP
        shadow := tool.make_shadow(copied.part, scope.keys[1], copied.wide);
        WHILE tool.build_next_indexes(shadow) LOOP END LOOP;
    END LOOP;
    IF with_swap AND scope.narrow <> '{}' THEN
        PERFORM tool.swap_tables(request, NULL);
    END IF;
    RAISE SQLSTATE 'SFUND';
EXCEPTION
    WHEN SQLSTATE 'SFUND' THEN NULL;
    WHEN syntax_error_or_access_rule_violation OR dependent_objects_still_exist OR feature_not_supported THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
        RAISE USING ERRCODE = CASE SQLSTATE WHEN '42501' THEN SQLSTATE ELSE '0A000' END, DETAIL = detail,
            MESSAGE = format('cannot %s online: %s', scope.subject,
                replace(replace(SQLERRM, format('cannot %s online: ', scope.subject), ''), format('cannot %s: ', scope.subject), '')),
            HINT = 'Nothing was changed. Correct what it names, or use the offline way, snowflake_adopt() or snowflake_widen().';
END
$$;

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
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean, subscribers_ready boolean
) LANGUAGE plpgsql AS $$
DECLARE
    missing record.shadow[];
    wanted record.shadow;
BEGIN
    CALL tool.commit();
    missing := tool.missing_shadows(tbl, col, layout, adopts, subscribers_ready);
    FOREACH wanted IN ARRAY missing LOOP
        CALL tool.commit();
        PERFORM tool.add_shadow(wanted);
    END LOOP;
END
$$;
