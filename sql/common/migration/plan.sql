-- A plan is made without locks. Its first step takes them all, makes the plan again, and refuses to
-- go on unless the two are the same. That holds alike for a saved plan and for snowflake_adopt().

-- The plan for a request; empty if there is nothing to do.
CREATE OR REPLACE FUNCTION our.plan(request our.request) RETURNS SETOF our.step
    LANGUAGE plpgsql STABLE STRICT @inner@ AS $$
DECLARE
    scope CONSTANT our.scope := our.scope_of(request);
    later CONSTANT our.step[] := ARRAY(SELECT our.offline_steps(scope, true));
    first our.step;
BEGIN
    IF cardinality(later) = 0 THEN
        RETURN;
    END IF;
    first.sql := format('SELECT %s(%L::regclass[], %L::name[], %s, %s, %L::text)', 'our.begin',
        ARRAY(SELECT tbl FROM unnest(request.keys)), ARRAY(SELECT col FROM unnest(request.keys)),
        our.layout_sql(request.layout), request.adopts::text, our.fingerprint(later));
    first.lock := 'ACCESS EXCLUSIVE';
    first.rewrites := false;
    first.warning := our.warnings(scope);
    RETURN QUERY SELECT * FROM unnest(first || later);
END
$$;

-- Tells one list of steps from another.
CREATE OR REPLACE FUNCTION our.fingerprint(steps our.step[]) RETURNS text
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    SELECT our.digest(array_to_string(ARRAY(SELECT sql FROM unnest(steps)), '; '));
$$;

-- The first step of a saved plan.
CREATE OR REPLACE FUNCTION our.begin(
    tables regclass[], columns name[], layout api.snowflake_layout, adopts boolean, fingerprint text,
    -- As a default, this is evaluated with the caller's settings, which the later steps will have too.
    reads_plans_right boolean DEFAULT current_setting('standard_conforming_strings')::boolean
        AND current_setting('array_nulls')::boolean AND current_setting('xmloption') = 'content'
) RETURNS void LANGUAGE plpgsql VOLATILE @entry@ AS $$
DECLARE
    keys CONSTANT our.named_column[] := ARRAY(SELECT (tbl, col)::our.named_column FROM unnest(tables, columns) AS key (tbl, col));
    request CONSTANT our.request := (keys, layout, adopts);
    attempt our.attempt;
    scope our.scope;
BEGIN
    PERFORM our.require(reads_plans_right, '55000'::text,
        'the settings of this session would alter the definitions in this plan'::text,
        'First run: SET standard_conforming_strings = on; SET array_nulls = on; SET xmloption = content;'::text);
    PERFORM our.prepare_cluster(request, fingerprint);
    attempt := our.first_attempt('ACCESS EXCLUSIVE'::text, interval '400 ms');
    LOOP
        BEGIN
            attempt := our.lock_all(attempt, (latest.scope_of(request)).relations);
            scope := latest.scope_of(request);
            PERFORM our.require_locks(attempt, scope.relations);
            PERFORM our.verified_steps(scope, fingerprint);
            PERFORM our.recompile_functions(scope), our.note_last_writes(scope.new_keys);
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            attempt := our.wait_for_holders(attempt);
        END;
    END LOOP;
    PERFORM our.end_attempts(attempt);
END
$$;

-- The steps that follow the locks; fails unless they still have this fingerprint, and may run.
CREATE OR REPLACE FUNCTION our.verified_steps(scope our.scope, fingerprint text) RETURNS our.step[]
    LANGUAGE plpgsql VOLATILE @inner@ AS $$
DECLARE
    steps CONSTANT our.step[] := ARRAY(SELECT latest.offline_steps(scope, false));
BEGIN
    PERFORM our.require(fingerprint = our.fingerprint(steps), '40001'::text, 'the schema has changed since this plan was made'::text,
        'Nothing was changed. Make the plan again, in the time zone in which it will run, and retry.'::text);
    PERFORM our.require_current_constraints(scope.relations);
    PERFORM our.require_known_layouts(scope);
    RETURN steps;
END
$$;

-- Where the present rows of these tables' constraints are stored.
CREATE OR REPLACE FUNCTION our.constraint_versions(relations oid[]) RETURNS tid[]
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    SELECT ARRAY(SELECT ctid FROM pg_constraint WHERE conrelid = ANY (relations) ORDER BY 1);
$$;

-- PostgreSQL reads a constraint's definition with the transaction's snapshot, even to make it again. So this
-- fails if that snapshot shows outdated ones.
CREATE OR REPLACE FUNCTION our.require_current_constraints(relations oid[]) RETURNS void
    LANGUAGE sql VOLATILE STRICT @inner@ AS $$
    SELECT our.require(our.constraint_versions(relations) = latest.constraint_versions(relations), '40001'::text,
        'constraints of these tables have changed since this transaction began'::text,
        'Nothing was changed. Retry in a new transaction.'::text)
    WHERE current_setting('transaction_isolation') <> 'read committed';
$$;
