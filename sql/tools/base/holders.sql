-- The sessions that are in the way of a lock: waiting for them, telling of them, and ending their work.

-- Waits, in no queue, until the present holders of these relations are done.
CREATE OR REPLACE FUNCTION tool.outwait(
    relations oid[], mode text, pause interval, attempt record.attempt, OUT tell_at timestamptz
) LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    deadlock_timeout CONSTANT interval := current_setting('deadlock_timeout');
    give_up_at CONSTANT timestamptz := attempt.give_up_at;
    rested_at CONSTANT timestamptz := least(clock_timestamp() + pause, give_up_at, attempt.force_at);
    nap double precision := 0.001;
    awaited text[];
    pids integer[];
    vacuumed oid;
    who text;
BEGIN
    tell_at := attempt.tell_at;
    LOOP
        -- Only those who were there at first: on a busy table, others keep coming.
        SELECT coalesce(array_agg(transaction), '{}'), array_agg(pid), min(relation) FILTER (WHERE is_maintenance),
            string_agg(description, '; ' ORDER BY pid)
        INTO awaited, pids, vacuumed, who
        FROM tool.holders(relations, mode) WHERE awaited IS NULL OR transaction = ANY (awaited);

        -- We are in no queue, so PostgreSQL would not see that they wait for a lock that our caller took earlier.
        IF pg_backend_pid() IN (
            WITH RECURSIVE chain (pid) AS (SELECT unnest(pids) UNION SELECT unnest(pg_blocking_pids(pid)) FROM chain) TABLE chain)
        THEN
            RAISE deadlock_detected USING MESSAGE = format('deadlock: %s, which waits for this transaction', who),
                HINT = 'Roll back, and retry this call in a transaction of its own.';
        END IF;
        IF who IS NOT NULL AND clock_timestamp() >= least(tell_at, give_up_at) THEN
            RAISE NOTICE 'waiting for a lock: %', who;
            PERFORM tool.tell_of_missing_right(pids) WHERE attempt.force_at IS NOT NULL;
            tell_at := clock_timestamp() + interval '5 s';
        END IF;
        IF clock_timestamp() >= give_up_at THEN
            RAISE lock_not_available USING MESSAGE = concat('could not get the locks within lock_timeout', ': ' || who),
                HINT = 'Nothing was changed. Retry when the tables are less busy, or raise lock_timeout.';
        END IF;
        IF who IS NULL THEN
            PERFORM pg_sleep_for(rested_at - clock_timestamp());
            RETURN;
        ELSIF clock_timestamp() >= attempt.force_at AND tool.end_work_of(pids, clock_timestamp() > attempt.force_at + '200 ms') THEN
            RETURN;
        END IF;

        -- Autovacuum gives way only to a session that has queued for deadlock_timeout. Queueing in this
        -- mode stops no reader or writer.
        IF vacuumed IS NOT NULL AND coalesce(give_up_at, 'infinity') > clock_timestamp() + 2 * deadlock_timeout THEN
            BEGIN
                PERFORM tool.limit_lock_waits(deadlock_timeout + interval '500 ms');
                PERFORM tool.take_lock(vacuumed, 'SHARE UPDATE EXCLUSIVE');
                RAISE SQLSTATE 'SFUND';
            EXCEPTION WHEN SQLSTATE 'SFUND' OR lock_not_available THEN
                NULL;
            END;
        END IF;
        PERFORM pg_sleep(nap);
        nap := least(2 * nap, 0.05);
    END LOOP;
END
$$;

-- The other transactions whose locks stand in the way of this mode.
CREATE OR REPLACE FUNCTION tool.holders(relations oid[], mode text)
    RETURNS TABLE (pid integer, transaction text, relation oid, is_maintenance boolean, description text)
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT pg_stat_clear_snapshot();
    WITH held (pid, virtualtransaction, relation, held_mode) AS (
        SELECT pid, virtualtransaction, relation, l.mode FROM pg_locks l JOIN pg_database d ON d.oid = database
        WHERE locktype = 'relation' AND granted AND relation = ANY (relations) AND datname = current_database()
            AND pid IS DISTINCT FROM pg_backend_pid()
    )
    SELECT DISTINCT ON (virtualtransaction) held.pid, virtualtransaction, relation,
        -- The type of another role's process is hidden, but an autovacuum worker has no user.
        a.pid IS NOT NULL AND usesysid IS NULL,
        format('%s is in use by %s%s', relation::regclass, coalesce('process ' || held.pid, 'a prepared transaction'),
            ' (' || nullif(details, '') || ')')
    FROM held LEFT JOIN pg_stat_activity a USING (pid),
        concat_ws(', ', 'role ' || quote_ident(usename), nullif(application_name, ''), state,
            'for ' || date_trunc('second', clock_timestamp() - xact_start)) AS details
    WHERE CASE mode
        WHEN 'ACCESS SHARE' THEN held_mode = 'AccessExclusiveLock'
        WHEN 'ROW EXCLUSIVE' THEN held_mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
        WHEN 'SHARE ROW EXCLUSIVE' THEN held_mode NOT IN ('SIReadLock', 'AccessShareLock', 'RowShareLock')
        ELSE held_mode <> 'SIReadLock'
    END;
$$;

-- Tells the client what keeps the attempts from succeeding, and what it can do.
CREATE OR REPLACE FUNCTION tool.advise(attempt record.attempt) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
BEGIN
    RAISE NOTICE USING MESSAGE = format('%s attempts have not got the locks on %s relations at once. In the way: %s', attempt.number,
            cardinality(attempt.relations), coalesce((
                SELECT string_agg(description, '; ') FROM (SELECT * FROM tool.holders(attempt.relations, attempt.mode) LIMIT 5) AS first),
                'short transactions on ' || attempt.contested::regclass, 'short transactions')),
        HINT = 'It goes on trying, and fails none of them. Pause those sessions for a moment; or cancel this, and in an online '
            'migration pass force_after => ''10 s'' to have them ended.';
END
$$;

-- After how long this transaction may end the work of those in its way; NULL for never. tool.commit() sets it.
CREATE OR REPLACE FUNCTION tool.force_after() RETURNS interval
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT nullif(current_setting('snowflake_online.force_after', true), '')::interval;
$$;

-- Whether the caller may cancel and end a role's sessions.
CREATE OR REPLACE FUNCTION tool.may_end(role oid) RETURNS boolean
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT CASE WHEN rolsuper THEN (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)
        ELSE pg_has_role(oid, 'USAGE') OR pg_has_role('pg_signal_backend', 'USAGE') END
    FROM pg_roles WHERE oid = role;
$$;

-- Warns if force_after cannot end these sessions, which have come since the start.
CREATE OR REPLACE FUNCTION tool.tell_of_missing_right(pids integer[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
BEGIN
    IF EXISTS (SELECT FROM pg_stat_activity WHERE pid = ANY (pids) AND NOT tool.may_end(usesysid)) THEN
        RAISE WARNING USING MESSAGE = 'force_after lacks the right to end such a session, and waits for it',
            HINT = 'Run this as a member of pg_signal_backend, or for a superuser''s sessions as a superuser.';
    END IF;
END
$$;

-- Cancels the statements of these sessions, or ends the sessions. False if the caller may do so for none, as for an autovacuum.
CREATE OR REPLACE FUNCTION tool.end_work_of(pids integer[], ends_sessions boolean) RETURNS boolean
    LANGUAGE sql VOLATILE STRICT SET client_min_messages = error @path@ AS $$
    SELECT count(CASE WHEN ends_sessions THEN pg_terminate_backend(pid) ELSE pg_cancel_backend(pid) END) > 0
    FROM pg_stat_activity WHERE pid = ANY (pids) AND tool.may_end(usesysid);
$$;

-- Takes a lock by force, while others are held. A holder's statement is cancelled; if its transaction goes on, its session is ended.
CREATE OR REPLACE FUNCTION tool.seize(relation oid, mode text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    cancelled text[] := '{}';
    pids integer[];
    stubborn integer[];
    transactions text[];
BEGIN
    FOR round IN 1..100 LOOP
        BEGIN
            PERFORM tool.limit_lock_waits('10 ms'), tool.take_lock(relation, mode);
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            SELECT array_agg(pid), array_agg(pid) FILTER (WHERE cardinality(array_positions(cancelled, transaction)) >= 10), array_agg(transaction)
            INTO pids, stubborn, transactions FROM tool.holders(ARRAY[relation], mode);
            EXIT WHEN NOT tool.end_work_of(pids, false) AND round > 10;
            PERFORM tool.end_work_of(stubborn, true);
            cancelled := cancelled || transactions;
        END;
    END LOOP;
    RAISE lock_not_available;
END
$$;

-- Fails unless the caller may end the sessions that use these relations. Of a superuser's that is only connected, it warns.
CREATE OR REPLACE FUNCTION tool.require_force(relations oid[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    needed text;
    others text;
BEGIN
    SELECT string_agg(DISTINCT quote_ident(usename), ', ') FILTER (WHERE pid IN (SELECT pid FROM tool.holders(relations, 'ACCESS EXCLUSIVE'))
            OR NOT (SELECT rolsuper FROM pg_roles WHERE oid = usesysid)),
        string_agg(DISTINCT quote_ident(usename), ', ')
    INTO needed, others FROM pg_stat_activity
    WHERE datname = current_database() AND NOT tool.may_end(usesysid) AND EXISTS (
        SELECT FROM pg_class WHERE oid = ANY (relations) AND relkind <> 'S'
            AND has_any_column_privilege(usesysid, oid, 'SELECT, INSERT, UPDATE'));
    PERFORM tool.require(needed IS NULL, '42501', format('force_after needs the right to end the sessions of %s', needed),
        'Nothing was changed. Run this as a member of pg_signal_backend, or for a superuser''s sessions as a superuser.');
    IF others IS NOT NULL THEN
        RAISE WARNING 'force_after cannot end the sessions of %, and will wait for them', others;
    END IF;
END
$$;
