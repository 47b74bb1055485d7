-- The first step: prove that the migration can end, and then give each table its shadow.

-- Goes through a migration with empty shadows, and takes it all back. Only PostgreSQL can tell whether an
-- index or a view works with bigint, and it should do so before hours of copying. The swap needs its locks.
CREATE OR REPLACE FUNCTION our.rehearse(request our.request, with_swap boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @inner@ AS $$
DECLARE
    scope CONSTANT our.scope := our.scope_of(request);
    copied record;
    shadow our.shadow;
    detail text;
BEGIN
    IF EXISTS (SELECT FROM our.copied_tables(scope.narrow) JOIN our.all_shadows() s ON s.tbl = part) THEN
        RETURN;
    END IF;
    PERFORM our.lock_together(ARRAY(SELECT part FROM our.copied_tables(scope.narrow)), 'ACCESS SHARE'::text);
    FOR copied IN SELECT * FROM our.copied_tables(scope.narrow) LOOP
        shadow := our.make_shadow(copied.part, scope.keys[1], copied.wide);
        WHILE our.build_next_indexes(shadow) LOOP END LOOP;
    END LOOP;
    IF with_swap AND scope.narrow <> '{}' THEN
        PERFORM our.swap_tables(request, NULL::our.readiness);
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
CREATE OR REPLACE FUNCTION our.missing_shadows(
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean, subscribers_ready boolean
) RETURNS our.shadow[] LANGUAGE plpgsql VOLATILE @entry@ AS $$
DECLARE
    request CONSTANT our.request := our.request_for(tbl, col, layout, adopts);
    scope CONSTANT our.scope := our.online_scope(request);
    missing our.shadow[] := '{}';
    shadow our.shadow;
BEGIN
    PERFORM our.require_fresh_snapshots(), our.require_ready_subscribers(scope, subscribers_ready), our.refuse_stored_oids(scope);
    PERFORM our.refuse_stale_values(scope);
    PERFORM our.discard(our.stale_logs(scope));
    PERFORM our.rehearse(request, true);
    shadow.key := scope.keys[1];
    FOR shadow.tbl, shadow.wide IN SELECT part, wide FROM our.copied_tables(scope.narrow) WHERE (our.shadow_of(part)).log IS NULL LOOP
        missing := missing || shadow;
    END LOOP;
    RETURN missing;
END
$$;

-- Makes a shadow, and starts its log once no writer is at work.
CREATE OR REPLACE FUNCTION our.add_shadow(wanted our.shadow) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @entry@ AS $$
DECLARE
    attempt our.attempt := our.first_attempt('SHARE ROW EXCLUSIVE'::text, interval '100 ms');
    shadow our.shadow;
    statement text;
BEGIN
    PERFORM our.require_owner(wanted.tbl), our.require_fresh_snapshots();
    LOOP
        BEGIN
            attempt := our.lock_all(attempt, ARRAY[wanted.tbl]);
            PERFORM our.require_locks(attempt, ARRAY[wanted.tbl]);
            -- Another session may have come first.
            EXIT WHEN (our.shadow_of(wanted.tbl)).log IS NOT NULL;
            shadow := our.make_shadow(wanted.tbl, wanted.key, wanted.wide);
            FOREACH statement IN ARRAY ARRAY(SELECT our.trigger_setup_sql(shadow) WHERE shadow.file IS NOT NULL) LOOP
                EXECUTE statement;
            END LOOP;
            -- Every row beyond these pages will be in the log.
            shadow.next_page := 0;
            shadow.end_page := pg_relation_size(wanted.tbl) / current_setting('block_size')::integer;
            shadow.definition := our.definition(wanted.tbl);
            PERFORM our.save(shadow);
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            attempt := our.wait_for_holders(attempt);
        END;
    END LOOP;
    PERFORM our.end_attempts(attempt);
END
$$;

-- The step "add shadows".
CREATE OR REPLACE PROCEDURE our.start_online(
    tbl regclass, col name, layout api.snowflake_layout, adopts boolean, subscribers_ready boolean
) LANGUAGE plpgsql AS $$
DECLARE
    missing our.shadow[];
    wanted our.shadow;
BEGIN
    CALL our.commit();
    missing := our.missing_shadows(tbl, col, layout, adopts, subscribers_ready);
    FOREACH wanted IN ARRAY missing LOOP
        CALL our.commit();
        PERFORM our.add_shadow(wanted);
    END LOOP;
END
$$;
