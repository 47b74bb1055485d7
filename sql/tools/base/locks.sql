-- Taking locks beside live traffic.
--
-- A session that queues for a lock stops everyone behind it, and one that waits while it holds other
-- locks can close a deadlock. So all locks are taken in one short attempt. If that fails, its
-- subtransaction is rolled back, which lets go of them all, and we wait outside of the queue.

-- Takes the locks that "needs" lists, and gives the result of "work" as text. Both are expressions, in which $1 and $2 stand
-- for the next arguments. The list is read again under the locks. After an attempt has failed, "goes_on" may end it all with NULL.
CREATE OR REPLACE FUNCTION tool.with_locks(
    mode text, longest interval, needs text, work text, first anyelement, second anycompatible DEFAULT 0,
    goes_on text DEFAULT 'true', work_takes_them boolean DEFAULT false, is_undone boolean DEFAULT false
) RETURNS text LANGUAGE plpgsql VOLATILE @path@ AS $$
DECLARE
    attempt record.attempt := tool.first_attempt(mode, longest);
    needed oid[];
    result text;
    clashes integer := 0;
    retries boolean := true;
BEGIN
    WHILE retries LOOP
        BEGIN
            EXECUTE 'SELECT ' || needs INTO needed USING first, second;
            attempt.relations := needed;
            IF NOT work_takes_them THEN
                attempt := tool.lock_all(attempt, needed);
                IF attempt.contested IS NULL THEN
                    EXECUTE 'SELECT ' || needs INTO needed USING first, second;
                END IF;
                IF attempt.contested IS NOT NULL OR needed <> attempt.relations THEN
                    RAISE lock_not_available;
                END IF;
            END IF;
            EXECUTE format('SELECT (%s)::text', work) INTO result USING first, second;
            EXIT WHEN NOT is_undone;
            RAISE SQLSTATE 'SFUND';
        EXCEPTION
            WHEN SQLSTATE 'SFUND' THEN
                EXIT;
            WHEN lock_not_available OR deadlock_detected OR SQLSTATE 'SFCAT' THEN
                clashes := clashes + (SQLSTATE = 'SFCAT')::integer;
                IF clashes > 100 THEN
                    RAISE internal_error USING MESSAGE = SQLERRM;
                END IF;
                attempt := tool.wait_for_holders(attempt);
                EXECUTE 'SELECT ' || goes_on INTO retries USING first, second;
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', attempt.callers_timeout, true);
    RETURN result;
END
$$;

-- The same for work that only reads. It locks as it goes, and leaves no lock behind.
CREATE OR REPLACE FUNCTION tool.read_and_let_go(needs text, work text, first anyelement, second anycompatible DEFAULT 0) RETURNS text
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT tool.with_locks('ACCESS SHARE', '400 ms', needs, work, first, second, work_takes_them => true, is_undone => true);
$$;

-- Starts to limit lock waits. The caller's lock_timeout bounds all attempts together.
CREATE OR REPLACE FUNCTION tool.first_attempt(mode text, longest interval) RETURNS record.attempt
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    attempt record.attempt;
BEGIN
    attempt.number := 1;
    attempt.timeouts := 0;
    attempt.mode := mode;
    attempt.longest := longest;
    attempt.began := clock_timestamp();
    attempt.relations := '{}';
    attempt.callers_timeout := current_setting('lock_timeout');
    attempt.give_up_at := attempt.began + nullif(attempt.callers_timeout, '0')::interval;
    attempt.force_at := attempt.began + tool.force_after();
    -- Most locks come after a few quick attempts, so those are free.
    attempt.rests_until := attempt.began - 20 * 3 * longest;
    attempt.tell_at := attempt.began + interval '100 ms';
    attempt.advise_at := attempt.began + interval '2 s';
    PERFORM tool.limit_lock_waits(least(longest, attempt.give_up_at - attempt.began));
    RETURN attempt;
END
$$;

-- Takes all these locks, or else none, and then notes which one it did not get.
CREATE OR REPLACE FUNCTION tool.lock_all(attempt record.attempt, relations oid[]) RETURNS record.attempt
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    ends timestamptz;
    patience interval := attempt.longest;
    relation oid;
BEGIN
    attempt.relations := relations;
    IF clock_timestamp() >= attempt.force_at THEN
        attempt.began := clock_timestamp();
        PERFORM tool.seize(unnest(relations), attempt.mode);
        PERFORM tool.limit_lock_waits(attempt.longest);
        RETURN attempt;
    END IF;
    LOOP
        attempt.began := clock_timestamp();
        ends := tool.safe_until(attempt.longest);
        EXIT WHEN ends > attempt.began;
        PERFORM pg_sleep(0.005);
    END LOOP;

    -- What failed last time comes first, and gets the most patience, as we hold nothing yet.
    IF attempt.lost_last = ANY (relations) THEN
        relations := attempt.lost_last || array_remove(relations, attempt.lost_last);
    END IF;
    FOREACH relation IN ARRAY relations LOOP
        attempt.contested := relation;
        PERFORM tool.limit_lock_waits(least(patience, least(ends, attempt.give_up_at) - clock_timestamp()));
        PERFORM tool.take_lock(relation, attempt.mode);
        -- Whoever has a later one may be waiting for us, so most attempts soon give up on those. Every
        -- second one waits longer, every fourth longer still, and so on.
        patience := interval '2 ms' * (attempt.number & -attempt.number) ^ 1.5;
    END LOOP;
    attempt.contested := NULL;
    PERFORM tool.limit_lock_waits(least(attempt.longest, nullif(attempt.callers_timeout, '0')::interval));
    RETURN attempt;
EXCEPTION
    -- The last means that it was dropped or renamed as we waited.
    WHEN lock_not_available OR deadlock_detected OR undefined_table THEN
        RETURN attempt;
    WHEN internal_error THEN
        -- PostgreSQL has no code of its own for "a GRANT wrote that catalog row first".
        RAISE SQLSTATE 'SFCAT' USING MESSAGE = SQLERRM;
END
$$;

-- Waits for those who made an attempt fail, and returns the next attempt.
CREATE OR REPLACE FUNCTION tool.wait_for_holders(attempt record.attempt) RETURNS record.attempt
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    took CONSTANT interval := least(clock_timestamp() - attempt.began, 2 * attempt.longest);
    pause interval;
BEGIN
    attempt.timeouts := attempt.timeouts + (took >= attempt.longest)::integer;
    -- The application keeps 19 parts in 20 of its time.
    attempt.rests_until := attempt.rests_until + 20 * took;
    pause := greatest(took * (1 + random()), attempt.rests_until - clock_timestamp());
    IF clock_timestamp() >= attempt.advise_at THEN
        PERFORM tool.advise(attempt);
        attempt.advise_at := clock_timestamp() + interval '30 s';
    END IF;
    IF attempt.contested IS NOT NULL THEN
        attempt.tell_at := tool.outwait(ARRAY[attempt.contested], attempt.mode, pause, attempt);
    ELSE
        attempt.tell_at := tool.outwait(attempt.relations, attempt.mode, pause, attempt);
        -- The work itself may have waited, to read another table under one of the views.
        attempt.tell_at := tool.outwait(
            ARRAY(SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = ('pg_rewrite'::regclass, r.oid)
                  WHERE ev_class = ANY (attempt.relations)),
            'ACCESS SHARE', interval '0', attempt);
    END IF;

    attempt.number := attempt.number + 1;
    attempt.began := clock_timestamp();
    attempt.lost_last := attempt.contested;
    attempt.contested := NULL;
    -- Where transactions always overlap and take longer, a short attempt can never succeed.
    IF attempt.timeouts = 4 OR attempt.number = 100 THEN
        attempt.longest := greatest(attempt.longest, interval '400 ms');
    END IF;
    PERFORM tool.limit_lock_waits(least(attempt.longest, attempt.give_up_at - attempt.began));
    RETURN attempt;
END
$$;

-- Sets lock_timeout until the subtransaction is rolled back, or it is set again.
CREATE OR REPLACE FUNCTION tool.limit_lock_waits(longest interval) RETURNS void
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT set_config('lock_timeout', greatest(ceil(extract(epoch FROM longest) * 1000), 1)::text, true);
$$;

-- Takes these locks and keeps them. One by one, they could deadlock with a session that takes them in another order.
CREATE OR REPLACE FUNCTION tool.lock_together(tables oid[], mode text, longest interval DEFAULT '400 ms') RETURNS void
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT tool.with_locks(mode, longest, '$1', 'NULL', tables);
$$;

-- Locks one relation of any kind, if the caller has the right to.
CREATE OR REPLACE FUNCTION tool.take_lock(relation oid, mode text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    it CONSTANT record := pg_identify_object('pg_class'::regclass, relation, 0);
BEGIN
    IF mode NOT IN ('ACCESS SHARE', 'ROW EXCLUSIVE', 'SHARE UPDATE EXCLUSIVE', 'SHARE ROW EXCLUSIVE', 'ACCESS EXCLUSIVE') THEN
        RAISE invalid_parameter_value USING MESSAGE = 'unknown lock mode';
    ELSIF it.type = 'table' AND has_table_privilege(relation, 'UPDATE, DELETE, TRUNCATE') THEN
        EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', it.identity, mode);
    ELSIF EXISTS (
        SELECT FROM pg_class WHERE oid = relation AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE'))
    THEN
        -- LOCK refuses most other kinds, and for a view it would lock every table under it.
        PERFORM tool.pin(relation);
    END IF;
END
$$;

-- Locks just one relation exclusively, by renaming it and back.
CREATE OR REPLACE FUNCTION tool.pin(relation oid) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    it CONSTANT record := pg_identify_object('pg_class'::regclass, relation, 0);
BEGIN
    EXECUTE format('ALTER TABLE %s RENAME TO snowflake_id_%s', it.identity, relation);
    EXECUTE format('ALTER TABLE %s RENAME TO %I', tool.name(relation), (parse_ident(it.identity))[2]);
    PERFORM tool.pin_rights(relation, false) WHERE it.type <> 'sequence';
END
$$;

-- Writes the catalog rows of a relation's columns, and if asked its own, by a grant that means nothing and is taken back.
-- That keeps out GRANT and REVOKE: they take no lock, and would be lost when the relation is made again.
CREATE OR REPLACE FUNCTION tool.pin_rights(relation oid, with_own boolean DEFAULT true) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    rights CONSTANT text := concat_ws(', ', CASE WHEN with_own THEN 'TRIGGER' END, 'REFERENCES (' || latest.column_list(relation) || ')');
BEGIN
    IF rights <> '' THEN
        EXECUTE format('GRANT %1$s ON %2$s TO pg_signal_backend; REVOKE %1$s ON %2$s FROM pg_signal_backend', rights, relation::regclass);
    END IF;
END
$$;

-- Until when this session may wait for a lock while it holds others. A waiting session looks for a
-- deadlock once, after deadlock_timeout, and is the victim if it finds one. An attempt that ends before
-- anyone looks can therefore cost nobody a transaction.
CREATE OR REPLACE FUNCTION tool.safe_until(longest interval) RETURNS timestamptz
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT least(clock_timestamp() + least(longest, timeout / 2), (
        SELECT min(waitstart) + timeout - margin FROM pg_locks
        WHERE NOT granted AND waitstart + timeout + margin > clock_timestamp()))
    FROM (VALUES (current_setting('deadlock_timeout')::interval, interval '25 ms')) AS limits (timeout, margin);
$$;
