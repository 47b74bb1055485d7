-- The workers' part in an adoption. offline/citus.sql says why they have one.

-- The answer to 'adopt', once this worker's IDs are known to follow these keys, and it has changed the unshared ones.
CREATE OR REPLACE FUNCTION tool.adopt_on_worker(facts jsonb) RETURNS jsonb
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    it record;
    key record.column;
BEGIN
    -- The locks may be those of the caller's own transaction, which Citus cannot see as a deadlock.
    PERFORM set_config('lock_timeout', coalesce(nullif(facts ->> 'lock_timeout', '0'), '30s'), true);
    FOR it IN
        SELECT to_regclass(tbl) AS relation, k.* FROM jsonb_to_recordset(facts -> 'keys')
            AS k (tbl text, col name, layout api.snowflake_layout, highest bigint)
        -- A worker without metadata has no such table.
        WHERE to_regclass(tbl) IS NOT NULL
    LOOP
        key := tool.integer_column(it.relation, it.col, false);
        -- The IDs of two layouts can be equal, so no node may ever have another than the rest.
        PERFORM tool.require(tool.issues(key, it.layout), '55000',
            format('an earlier run has left it with layout %s; adopt with that one', tool.layout_of(key)), 'Pass that layout.')
        WHERE tool.is_unshared(key) AND tool.issues(key, NULL);
        PERFORM tool.assert_after(it.highest, it.layout);
        CONTINUE WHEN NOT (facts -> 'changes')::boolean OR NOT tool.is_unshared(key);
        PERFORM set_config('citus.enable_ddl_propagation', 'off', true);
        -- LOCK would reach the other nodes.
        PERFORM tool.with_locks('ACCESS EXCLUSIVE', '400 ms', 'ARRAY(SELECT relation FROM tool.family($1))', 'tool.execute_all($2)', key,
            format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY IF EXISTS', it.relation, it.col)
                || ARRAY(SELECT sql FROM tool.new_default_steps(key, it.layout) ORDER BY is_child),
            work_takes_them => true);
    END LOOP;
    RETURN '[]';
END
$$;

-- Has every worker check that it can issue these keys, and only then change the unshared ones.
CREATE OR REPLACE FUNCTION tool.prepare_workers(scope record.scope) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET client_min_messages = warning @path@ AS $$
#variable_conflict use_column
DECLARE
    facts jsonb;
    changes boolean;
BEGIN
    PERFORM tool.require_sound_cluster();
    BEGIN
        SELECT jsonb_build_object('lock_timeout', current_setting('lock_timeout'), 'keys', jsonb_agg(it)) INTO facts FROM (
            SELECT tool.name(attrelid) AS tbl, attname AS col, tool.target_layout(key, scope.layout) AS layout,
                tool.highest_key(key) AS highest,
                tool.assert_key(attrelid::regclass, attname, tool.target_layout(key, scope.layout))
            FROM unnest(scope.new_keys) AS key JOIN pg_attribute ON (attrelid, attnum) = (key.relation, key.number)
        ) AS it;
        -- The error lets go of the locks, here and on the workers.
        RAISE SQLSTATE 'SFUND';
    EXCEPTION WHEN SQLSTATE 'SFUND' THEN
        NULL;
    END;
    FOREACH changes IN ARRAY ARRAY[false, true] LOOP
        PERFORM tool.require(failure IS NULL, '55000', format('cannot %s on %s: %s', scope.subject, node, failure),
            CASE WHEN changes THEN 'Other workers may issue snowflakes already, which is safe. Run this again, in a transaction of its own.'
                ELSE 'Nothing was changed. Correct that, and run this again.' END)
        FROM tool.ask_workers('adopt', facts || jsonb_build_object('changes', changes));
    END LOOP;
END
$$;
