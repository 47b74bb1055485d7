-- A plan, and running it.
--
-- A plan is made without locks. Its first step takes them all, makes the plan again, and refuses to
-- go on unless the two are the same. That holds alike for a saved plan and for snowflake_adopt().

CREATE OR REPLACE FUNCTION @extschema@._snowflake_request_sql(
    tables regclass[], columns name[], layout @extschema@.snowflake_layout, adopts boolean
) RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%L::regclass[], %L::name[], %L::%s.snowflake_layout, %s', tables, columns, layout, '@extschema@', adopts::text);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_request_sql(regclass[], name[], @extschema@.snowflake_layout, boolean)
    IS 'internal: a request as the arguments of a call';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_relations_sql(request_sql text) RETURNS text LANGUAGE sql IMMUTABLE STRICT
    RETURN format('SELECT relations::text FROM %s._snowflake_scope(%s)', '@extschema@', request_sql);
COMMENT ON FUNCTION @extschema@._snowflake_relations_sql(text) IS 'internal: the query for what a request must lock';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_fingerprint(statements text[]) RETURNS text LANGUAGE sql IMMUTABLE STRICT
    RETURN to_hex(hashtextextended(array_to_string(statements, '; ') COLLATE "C", 0));
COMMENT ON FUNCTION @extschema@._snowflake_fingerprint(text[]) IS 'internal: tells one list of statements from another';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_require_current_constraints(relations_sql text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    versions_sql text;
    seen text;
BEGIN
    IF current_setting('transaction_isolation') = 'read committed' THEN
        RETURN;
    END IF;
    versions_sql := format('SELECT array_agg(ctid ORDER BY ctid)::text FROM pg_constraint WHERE conrelid = ANY (%L::oid[])',
        @extschema@._snowflake_ask(relations_sql));
    -- PostgreSQL reads a constraint's definition with the transaction's snapshot, even to make it again.
    EXECUTE versions_sql INTO seen;
    PERFORM @extschema@._snowflake_require(seen IS NOT DISTINCT FROM @extschema@._snowflake_ask(versions_sql), '40001'::text,
        'constraints of these tables have changed since this transaction began'::text,
        'Nothing was changed. Retry in a new transaction.'::text);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_require_current_constraints(text)
    IS 'internal: fails if the transaction''s snapshot shows outdated constraints on these tables';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_verify(request_sql text, fingerprint text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._snowflake_require(
        fingerprint = @extschema@._snowflake_ask(format(
            'SELECT %1$s._snowflake_fingerprint(ARRAY(SELECT sql FROM %1$s._snowflake_offline_steps(%2$s, false)))', '@extschema@',
                request_sql)),
        '40001'::text, 'the schema has changed since this plan was made'::text,
        'Nothing was changed. Make the plan again, and retry.'::text);
    PERFORM @extschema@._snowflake_require_current_constraints(@extschema@._snowflake_relations_sql(request_sql));
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_verify(text, text)
    IS 'internal: fails unless a request still has the plan with this fingerprint';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_begin(
    tables regclass[], columns name[], layout @extschema@.snowflake_layout, adopts boolean, fingerprint text,
    -- As a default, this is evaluated with the caller's settings, which the later steps will have too.
    reads_plans_right boolean DEFAULT current_setting('standard_conforming_strings')::boolean
        AND current_setting('array_nulls')::boolean AND current_setting('xmloption') = 'content'
) RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    request_sql CONSTANT text := @extschema@._snowflake_request_sql(tables, columns, layout, adopts);
BEGIN
    PERFORM @extschema@._snowflake_require(reads_plans_right, '55000'::text,
        'the settings of this session would alter the definitions in this plan'::text,
        'First run: SET standard_conforming_strings = on; SET array_nulls = on; SET xmloption = content;'::text);
    PERFORM @extschema@._snowflake_with_locks(@extschema@._snowflake_relations_sql(request_sql),
    'ACCESS EXCLUSIVE'::text, interval '400 ms',
        format('SELECT %s._snowflake_verify(%L::text, %L::text)', '@extschema@', request_sql, fingerprint));
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_begin(regclass[], name[], @extschema@.snowflake_layout, boolean, text, boolean)
    IS 'internal: the first step of a plan, which takes all locks and checks that the plan still holds';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_plan(
    tables regclass[], columns name[], layout @extschema@.snowflake_layout, adopts boolean
) RETURNS TABLE (step integer, sql text, lock text, rewrites boolean, warning text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH later AS MATERIALIZED (
        SELECT * FROM @extschema@._snowflake_offline_steps(tables, columns, layout, adopts, true) WITH ORDINALITY
    )
    SELECT 1, format('SELECT %s._snowflake_begin(%s, %L::text);', '@extschema@',
        @extschema@._snowflake_request_sql(tables, columns, layout, adopts),
            @extschema@._snowflake_fingerprint(array_agg(sql ORDER BY ordinality))),
        'ACCESS EXCLUSIVE', false, @extschema@._snowflake_warnings(tables, columns, layout, adopts)
    FROM later HAVING count(*) > 0
    UNION ALL
    SELECT ordinality::integer + 1, sql || ';', lock, rewrites, warning FROM later
    ORDER BY 1;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_plan(regclass[], name[], @extschema@.snowflake_layout, boolean)
    IS 'internal: the plan for a request; empty if there is nothing to do';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_announce(step integer, steps integer, statement text, warning text) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE NOTICE 'step % of %: %', step, steps, left(split_part(statement, E'\n', 1), 200);
    IF warning IS NOT NULL THEN
        RAISE WARNING '%', warning;
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_announce(integer, integer, text, text) IS 'internal: tells the client of a step';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_execute(subject text, statement text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp SET default_tablespace = '' AS $$
DECLARE
    detail text;
BEGIN
    EXECUTE statement;
EXCEPTION WHEN syntax_error_or_access_rule_violation OR dependent_objects_still_exist OR feature_not_supported THEN
    -- Only PostgreSQL can tell that a definition does not work with bigint.
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RAISE USING ERRCODE = SQLSTATE,
        MESSAGE = format('cannot %s: "%s" fails: %s', subject, split_part(statement, E'\n', 1), SQLERRM),
        DETAIL = btrim(detail || ' Nothing was changed.'),
        HINT = 'Correct what it names and try again, or edit and run the output of snowflake_migration_plan().';
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_execute(text, text) IS 'internal: runs one step, and names it if it fails';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_run_locked(subject text, request_sql text, plan text[])
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statements CONSTANT text[] := ARRAY(SELECT unnest(plan[1:1]));
BEGIN
    PERFORM @extschema@._snowflake_verify(request_sql,
        @extschema@._snowflake_fingerprint(ARRAY(SELECT left(statement, -1) FROM unnest(statements[2:]) AS statement)));
    FOR step IN 2..cardinality(statements) LOOP
        PERFORM @extschema@._snowflake_announce(step, cardinality(statements), statements[step], plan[2][step]);
        PERFORM @extschema@._snowflake_execute(subject, statements[step]);
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_run_locked(text, text, text[])
    IS 'internal: runs a plan, given as its statements and its warnings, once its locks are taken';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_run(
    tables regclass[], columns name[], layout @extschema@.snowflake_layout, adopts boolean
) RETURNS boolean LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    request_sql CONSTANT text := @extschema@._snowflake_request_sql(tables, columns, layout, adopts);
    relations_sql CONSTANT text := @extschema@._snowflake_relations_sql(request_sql);
    plan_sql CONSTANT text := format('SELECT ARRAY[array_agg(sql ORDER BY step), array_agg(warning ORDER BY step)]::text
        FROM %s._snowflake_plan(%s) HAVING count(*) > 0', '@extschema@', request_sql);
    plan text[];
BEGIN
    FOR attempt IN 1..10 LOOP
        plan := @extschema@._snowflake_peek(relations_sql,
            format('SELECT %s._snowflake_ask(%L::text)', '@extschema@', format('SELECT (%s)', plan_sql)));
        IF plan IS NULL THEN
            RETURN false;
        END IF;
        PERFORM @extschema@._snowflake_announce(1, array_length(plan, 2), plan[1][1], plan[2][1]);
        BEGIN
            PERFORM @extschema@._snowflake_with_locks(relations_sql, 'ACCESS EXCLUSIVE'::text, interval '400 ms',
                format('SELECT %s._snowflake_run_locked(%L::text, %L::text, $1)', '@extschema@',
                    @extschema@._snowflake_subject(tables, columns, adopts), request_sql), plan);
            RETURN true;
        EXCEPTION WHEN serialization_failure THEN
            IF attempt = 10 OR SQLERRM NOT LIKE 'the schema has changed%' THEN
                RAISE;
            END IF;
            RAISE NOTICE 'the schema changed as we waited for locks; planning again';
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_run(regclass[], name[], @extschema@.snowflake_layout, boolean)
    IS 'internal: plans a request and runs it, all or nothing; false if there was nothing to do';
