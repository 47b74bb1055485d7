-- Running a plan, all or nothing.

-- Plans a request and runs it; false if there was nothing to do.
CREATE OR REPLACE FUNCTION tool.run(request record.request) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    plan record.step[];
    has_prepared boolean;
    has_changed_workers boolean := false;
BEGIN
    FOR round IN 1..10 LOOP
        plan := tool.read_and_let_go('(latest.scope_of($1)).relations', 'ARRAY(SELECT latest.plan($1))', request);
        IF cardinality(plan) = 0 THEN
            RETURN false;
        END IF;
        PERFORM tool.announce(plan, 1);
        BEGIN
            has_prepared := tool.prepare_cluster(request, tool.fingerprint(plan[2:]));
            has_changed_workers := has_changed_workers OR has_prepared IS TRUE;
            IF has_prepared IS NOT NULL AND tool.with_locks('ACCESS EXCLUSIVE', '400 ms', '(latest.scope_of($1)).relations',
                'tool.carry_out(latest.scope_of($1), $2)', request, plan)::boolean
            THEN
                RETURN true;
            END IF;
            RAISE SQLSTATE 'SFUND';
        EXCEPTION WHEN SQLSTATE 'SFUND' THEN
            RAISE NOTICE 'the schema changed as we waited for locks; planning again';
        END;
    END LOOP;
    PERFORM tool.require_same_plan(false);
EXCEPTION WHEN OTHERS THEN
    -- The error's own hint would say that nothing was changed.
    IF has_changed_workers THEN
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM,
            HINT = 'The workers issue snowflakes already, and the coordinator is unchanged. No key can repeat. '
                'Correct this, and run it again.';
    END IF;
    RAISE;
END
$$;

-- Runs a plan under its locks. Its steps are read again, and it returns false unless they are the same.
CREATE OR REPLACE FUNCTION tool.carry_out(scope record.scope, plan record.step[]) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT SET default_tablespace = '' @path@ AS $$
#variable_conflict use_column
DECLARE
    steps CONSTANT record.step[] := tool.ready_steps(scope, tool.fingerprint(plan[2:]));
BEGIN
    PERFORM tool.run_steps(scope.subject, ARRAY(SELECT sql || ';' FROM unnest(steps)), plan);
    RETURN steps IS NOT NULL;
END
$$;

-- Tells the client of a step.
CREATE OR REPLACE FUNCTION tool.announce(plan record.step[], number integer) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    step CONSTANT record.step := plan[number];
BEGIN
    RAISE NOTICE 'step % of %: %', number, cardinality(plan), left(split_part(step.sql || ';', E'\n', 1), 200);
    IF step.warning IS NOT NULL THEN
        RAISE WARNING '%', step.warning;
    END IF;
END
$$;

-- Runs statements, and names the one that fails: only PostgreSQL can tell that a definition does not work with bigint.
-- Given their plan, it tells the client of each.
CREATE OR REPLACE FUNCTION tool.run_steps(subject text, statements text[], plan record.step[]) RETURNS void
    LANGUAGE plpgsql VOLATILE @path@ AS $$
DECLARE
    statement text;
    detail text;
BEGIN
    FOR number IN 1..cardinality(statements) LOOP
        PERFORM tool.announce(plan, number + 1);
        statement := statements[number];
        EXECUTE statement;
    END LOOP;
EXCEPTION WHEN syntax_error_or_access_rule_violation OR dependent_objects_still_exist OR feature_not_supported THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = format('cannot %s: %s%s', subject,
            CASE WHEN NOT starts_with(statement, 'SELECT @tools@.') THEN format('"%s" fails: ', split_part(statement, E'\n', 1)) END, SQLERRM),
        DETAIL = btrim(detail || ' Nothing was changed.'),
        HINT = 'Correct what it names and try again, or edit and run the output of snowflake_migration_plan().';
END
$$;
