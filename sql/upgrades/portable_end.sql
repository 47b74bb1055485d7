-- Takes over from a release before 0.4.0. Those opened a tick under an advisory lock, so none of their calls may run beside
-- ours. And in 0.2.0 the lanes rose by 1, the note was unlogged, and the shard lay in a sequence.
--
-- Altering the lanes waits for every transaction that has drawn from them, and holds up new calls until the script
-- commits. So this comes last. A call that was held up goes on in its old body, which finds our lock and our draws by name.

DO $$
DECLARE
    statement text;
    changes CONSTANT text[] := ARRAY[$sql$SELECT tool.take_lock(unnest(tool.closable_partitions()), 'ACCESS EXCLUSIVE')$sql$]
        || ARRAY(SELECT format('ALTER SEQUENCE %s INCREMENT %s', core.lane(unnest(core.ticks())), core.stride()))
        || ARRAY['ALTER SEQUENCE api.snowflake_fence NO CYCLE', format('COMMENT ON VIEW %s IS %L', 'api.snowflake_layouts', E'@name snowflake_presets\nthe named layouts, with their capacity and end')]
        || CASE '@former@' WHEN '0.2.0' THEN ARRAY[
            'ALTER VIEW api.snowflake_layouts SET (security_invoker = on)',
            'ALTER VIEW api.snowflake_status SET (security_invoker = on)',
            'ALTER SEQUENCE core.own_fence SET LOGGED',
            -- This only gives it a new file. So if this transaction takes an ID and rolls back, the shard is still there.
            'ALTER SEQUENCE core.home_shard NO CYCLE'] END;
BEGIN
    IF '@former@' NOT IN ('0.2.0', '0.3.0') THEN
        RETURN;
    END IF;
    PERFORM tool.execute_all(ARRAY(
        SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE pronamespace = '@extschema@'::regnamespace AND pg_has_role(proowner, 'USAGE')
            AND proname ~ '^_snowflake_(is_sealed|last_before|mark|new_seal|position|tick|lock_key|distance)$' HAVING count(*) > 0));

    -- In 0.2.0 a plain grant chose a role. Default privileges and blanket grants chose nobody: they also
    -- name the role on a function that everyone may call anyway.
    FOR statement IN
        SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s WITH GRANT OPTION', p.oid::regprocedure, grantee::regrole)
        FROM pg_proc p, aclexplode(proacl)
        WHERE '@former@' = '0.2.0' AND pronamespace = '@extschema@'::regnamespace AND grantee NOT IN (0, proowner)
            AND proname IN ('snowflake_set_shard', 'snowflake_advance', 'snowflake_accept_clock', 'snowflake_reset_clock')
            AND grantee NOT IN (SELECT (aclexplode(defaclacl)).grantee FROM pg_default_acl WHERE defaclobjtype = 'f')
            AND grantee NOT IN (SELECT (aclexplode(proacl)).grantee FROM pg_proc
                WHERE oid = 'api.snowflake_layout_eq'::regproc)
    LOOP
        EXECUTE statement;
    END LOOP;

    -- partitions.sql must not wait for those while we hold the lanes.
    PERFORM tool.with_locks('ACCESS EXCLUSIVE', '200 ms', 'tool.closable_partitions() || $1', 'tool.execute_all($2)',
        ARRAY(SELECT sequence::oid FROM core.sequences()) || ARRAY['api.snowflake_layouts', 'api.snowflake_status']::regclass[]::oid[],
        changes, work_takes_them => true);
    IF '@former@' = '0.2.0' THEN
        PERFORM core.store_shard(pg_sequence_last_value('core.home_shard'));
        PERFORM core.start_anew(core.fence());
    END IF;
END
$$;
