-- Takes over from a release before 0.4.0. Those opened a tick under an advisory lock, so none of their calls may run beside
-- ours. And in 0.2.0 the lanes rose by 1, the note was unlogged, and the shard lay in a sequence.
--
-- Altering the lanes waits for every transaction that has drawn from them, and holds up new calls until the script
-- commits. So this comes last. A call that was held up goes on in its old body, which finds our lock and our draws by name.

DO $$
DECLARE
    seed CONSTANT text := current_setting('geqo_seed');
    statement text;
    attempt our.attempt;
    tick_ms integer;
BEGIN
    IF '@former@' NOT IN ('0.2.0', '0.3.0') THEN
        RETURN;
    END IF;
    DROP FUNCTION IF EXISTS our.is_sealed, our.last_before, our.mark, our.new_seal, our.position, our.tick, our.lock_key, our.distance;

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

    SET LOCAL geqo_seed = @mark@;
    attempt := our.first_attempt('ACCESS EXCLUSIVE'::text, interval '200 ms');
    LOOP
        BEGIN
            -- partitions.sql must not wait for these while we hold the lanes.
            attempt := our.lock_all(attempt, our.closable_partitions());
            PERFORM our.require_locks(attempt, attempt.relations);
            attempt.relations := ARRAY(SELECT sequence FROM our.sequences())
                || ARRAY['api.snowflake_layouts', 'api.snowflake_status']::regclass[];
            FOREACH tick_ms IN ARRAY our.ticks() LOOP
                EXECUTE format('ALTER SEQUENCE %s INCREMENT %s', our.lane(tick_ms), our.stride());
            END LOOP;
            ALTER SEQUENCE api.snowflake_fence NO CYCLE;
            EXIT WHEN '@former@' <> '0.2.0';
            ALTER VIEW api.snowflake_layouts SET (security_invoker = on);
            ALTER VIEW api.snowflake_status SET (security_invoker = on);
            ALTER SEQUENCE our.own_fence SET LOGGED;
            -- This only gives it a new file. So if this transaction takes an ID and rolls back, the shard is still there.
            ALTER SEQUENCE our.home_shard NO CYCLE;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            attempt := our.wait_for_holders(attempt);
        END;
    END LOOP;
    PERFORM our.end_attempts(attempt), set_config('geqo_seed', seed, true);
    IF '@former@' = '0.2.0' THEN
        PERFORM our.store_shard(pg_sequence_last_value('our.home_shard'));
        PERFORM our.start_anew(our.fence());
    END IF;
END
$$;
