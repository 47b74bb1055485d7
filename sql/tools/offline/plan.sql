-- A plan is made without locks. Its first step takes them all, makes the plan again, and refuses to
-- go on unless the two are the same. That holds alike for a saved plan and for snowflake_adopt().

-- The plan for a request; empty if there is nothing to do.
CREATE OR REPLACE FUNCTION tool.plan(request record.request) RETURNS SETOF record.step
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    scope CONSTANT record.scope := tool.scope_of(request);
    later CONSTANT record.step[] := ARRAY(SELECT tool.offline_steps(scope, true));
    first record.step;
BEGIN
    IF cardinality(later) = 0 THEN
        RETURN;
    END IF;
    first.sql := format('SELECT %s(%L::regclass[], %L::name[], %s, %s, %L::text)', 'tool.begin',
        ARRAY(SELECT tbl FROM unnest(request.keys)), ARRAY(SELECT col FROM unnest(request.keys)),
        tool.layout_sql(request.layout), request.adopts::text, tool.fingerprint(later));
    first.lock := 'ACCESS EXCLUSIVE';
    first.rewrites := false;
    first.warning := tool.warnings(scope);
    RETURN QUERY SELECT * FROM unnest(first || later);
END
$$;

-- Tells one list of steps from another.
CREATE OR REPLACE FUNCTION tool.fingerprint(steps record.step[]) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.digest(array_to_string(ARRAY(SELECT sql FROM unnest(steps)), '; '));
$$;

-- The first step of a saved plan.
CREATE OR REPLACE FUNCTION tool.begin(
    tables regclass[], columns name[], layout api.snowflake_layout, adopts boolean, fingerprint text,
    -- As a default, this is evaluated with the caller's settings, which the later steps will have too.
    reads_plans_right boolean DEFAULT current_setting('standard_conforming_strings')::boolean
        AND current_setting('array_nulls')::boolean AND current_setting('xmloption') = 'content'
) RETURNS void LANGUAGE plpgsql VOLATILE @pinned@ AS $$
DECLARE
    keys CONSTANT record.named_column[] := ARRAY(SELECT (tbl, col)::record.named_column FROM unnest(tables, columns) AS key (tbl, col));
    request CONSTANT record.request := (keys, layout, adopts);
BEGIN
    PERFORM tool.require(reads_plans_right, '55000',
        'the settings of this session would alter the definitions in this plan',
        'First run: SET standard_conforming_strings = on; SET array_nulls = on; SET xmloption = content;');
    -- For the steps that follow.
    PERFORM set_config('default_tablespace', '', true);
    PERFORM tool.require_same_plan(tool.prepare_cluster(request, fingerprint) IS NOT NULL);
    PERFORM tool.require_same_plan(tool.with_locks('ACCESS EXCLUSIVE', '400 ms', '(latest.scope_of($1)).relations',
        'tool.ready_steps(latest.scope_of($1), $2) IS NOT NULL', request, fingerprint)::boolean);
END
$$;

-- The steps that follow the locks; NULL unless they still have this fingerprint. It fails unless they may run.
CREATE OR REPLACE FUNCTION tool.verified_steps(scope record.scope, fingerprint text) RETURNS record.step[]
    LANGUAGE plpgsql VOLATILE @path@ AS $$
DECLARE
    steps CONSTANT record.step[] := ARRAY(SELECT latest.offline_steps(scope, false));
BEGIN
    IF fingerprint IS DISTINCT FROM tool.fingerprint(steps) THEN
        RETURN NULL;
    END IF;
    PERFORM tool.require_current_constraints(scope.relations);
    PERFORM tool.require_known_layouts(scope);
    RETURN steps;
END
$$;

-- The same, once all is done that comes before the first of them.
CREATE OR REPLACE FUNCTION tool.ready_steps(scope record.scope, fingerprint text) RETURNS record.step[]
    LANGUAGE plpgsql VOLATILE @path@ AS $$
DECLARE
    steps CONSTANT record.step[] := tool.verified_steps(scope, fingerprint);
BEGIN
    PERFORM tool.recompile_functions(scope), tool.note_last_writes(scope.new_keys) WHERE steps IS NOT NULL;
    RETURN steps;
END
$$;

-- The error of a plan that is out of date.
CREATE OR REPLACE FUNCTION tool.require_same_plan(is_same boolean) RETURNS void
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT tool.require(is_same, '40001', 'the schema has changed since this plan was made',
        'Nothing was changed. Make the plan again, in the time zone in which it will run, and retry.');
$$;

-- Where the present rows of these tables' constraints are stored.
CREATE OR REPLACE FUNCTION tool.constraint_versions(relations oid[]) RETURNS tid[]
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT ARRAY(SELECT ctid FROM pg_constraint WHERE conrelid = ANY (relations) ORDER BY 1);
$$;

-- PostgreSQL reads a constraint's definition with the transaction's snapshot, even to make it again. So this
-- fails if that snapshot shows outdated ones.
CREATE OR REPLACE FUNCTION tool.require_current_constraints(relations oid[]) RETURNS void
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT tool.require(tool.constraint_versions(relations) = latest.constraint_versions(relations), '40001',
        'constraints of these tables have changed since this transaction began',
        'Nothing was changed. Retry in a new transaction.')
    WHERE current_setting('transaction_isolation') <> 'read committed';
$$;
