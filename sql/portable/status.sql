-- What can keep the generator from issuing, said once for its errors and for snowflake_health().

-- How to give the database a shard.
CREATE OR REPLACE FUNCTION our.set_shard_hint(choice text, example integer) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Choose %s, and as %s run: SELECT %s.snowflake_set_shard(%s);', choice, our.admin(),
        '@extschema@', example);
$$;

-- Why the database has no shard of its own, if so.
CREATE OR REPLACE FUNCTION our.shard_fault(OUT detail text, OUT hint text)
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN stored IS NULL THEN 'this database''s shard_id is not set'
            ELSE format('this database is a copy, and its shard %s may still be in use elsewhere', stored & 2147483647) END,
        CASE WHEN stored IS NULL THEN our.set_shard_hint('a number that no other database uses'::text, 1)
            ELSE format('After a pg_upgrade, or a move that has retired the original, keep shard %s. Otherwise choose a number '
                'that no other database uses. Pass it to %s.snowflake_set_shard(), as %s.',
                stored & 2147483647, '@extschema@', our.admin()) END
    FROM our.given_shard() AS stored
    WHERE our.own_shard(stored) IS NULL;
$$;

-- Raises the error of a missing shard, unless one has been given just now.
CREATE OR REPLACE FUNCTION our.no_shard()
    RETURNS integer LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM our.require(false, '55000'::text, detail, hint) FROM our.shard_fault() WHERE detail IS NOT NULL;
    RETURN our.shard();
END
$$;

-- Says so if a fence is too far ahead to start from.
CREATE OR REPLACE FUNCTION our.fence_fault(fence bigint, OUT detail text, OUT hint text)
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('this database may have issued IDs up to %s, far ahead of the clock',
            our.at(least(fence, our.last_ms()))),
        format('Correct the clock. If it is right now and was wrong before, as %s run: SELECT %s.snowflake_reset_clock();',
            our.admin(), '@extschema@')
    WHERE fence > our.ms(clock_timestamp() + our.max_clock_jump());
$$;

-- Says so if a time is far past the last ID of this run.
-- SQL has no monotonic clock, so only a very long gap tells a jump from an idle spell.
CREATE OR REPLACE FUNCTION our.jump_fault(own_fence bigint, at_ms bigint, OUT detail text, OUT hint text)
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('the clock has jumped ahead by %s days', days),
        format('Correct the clock. If it is right now, as %s run: SELECT %s.snowflake_accept_clock();',
            our.admin(), '@extschema@')
    FROM (SELECT (at_ms - own_fence) / 86400000) AS gap (days) WHERE days >= 400;
$$;

-- Says so if a sequence no longer behaves as the generator needs.
CREATE OR REPLACE FUNCTION our.state_fault(OUT detail text, OUT hint text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('the sequence %s of snowflake_id has been altered', sequence), format(
        'As %s run: ALTER SEQUENCE %s SET %s; ALTER SEQUENCE %2$s CACHE 1 NO CYCLE%4$s;',
        our.admin(), sequence, CASE WHEN is_logged THEN 'LOGGED' ELSE 'UNLOGGED' END, ' INCREMENT ' || step)
    FROM our.sequences()
    LEFT JOIN (SELECT our.lane(tick_ms), our.stride() FROM unnest(our.ticks()) AS tick_ms) AS lane (sequence, step) USING (sequence)
    WHERE NOT (SELECT is_logged = (relpersistence = 'p') AND seqcache = 1 AND NOT seqcycle
            AND seqincrement = coalesce(step, seqincrement)
        FROM pg_class c, pg_sequence WHERE c.oid = sequence AND seqrelid = sequence);
$$;

-- The fence, if the lanes have yet to start from it.
-- On a standby no lane is intact.
CREATE OR REPLACE FUNCTION our.foreign_fence()
    RETURNS bigint LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
    SELECT fence FROM our.fence() AS fence
    WHERE CASE WHEN our.highest_ms() IS NULL THEN true ELSE NOT our.is_own_fence(fence) END;
$$;

-- What snowflake_status shows.
CREATE OR REPLACE FUNCTION our.status(
    OUT shard_id integer, OUT lead_ms bigint, OUT clock_behind_ms bigint, OUT fence_time timestamptz
) LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ahead_ms CONSTANT bigint := greatest(0, greatest(our.foreign_fence(), our.highest_ms()) - our.now());
BEGIN
    shard_id := our.shard();
    -- The lanes start some seconds ahead after a restart, and after a tool has set the sequences.
    clock_behind_ms := CASE WHEN ahead_ms > 10000 THEN ahead_ms ELSE 0 END;
    lead_ms := ahead_ms - clock_behind_ms;
    fence_time := our.at(nullif(least(our.fence(), our.last_ms()), 0));
END
$$;

-- The library's columns, so that one query monitors both editions.
DO $$
BEGIN
    -- Replacing a view would hold up its readers for as long as the script runs.
    IF to_regclass('api.snowflake_status') IS NULL THEN
        CREATE VIEW api.snowflake_status WITH (security_invoker = on) AS
            SELECT shard_id, CASE WHEN shard_id IS NULL THEN 'unset' ELSE 'database' END AS shard_source, NULL::bigint AS ids_issued,
                lead_ms, clock_behind_ms, NULL::bigint AS clock_regressions, NULL::bigint AS sequence_overflows, NULL::bigint AS waits,
                fence_time, NULL::timestamptz AS lease_until, NULL::bigint AS lease_left_ms
            FROM our.status();
    END IF;
END
$$;
COMMENT ON VIEW api.snowflake_status IS 'the state of the generator';

-- Checks of shard, clock and fence.
CREATE OR REPLACE FUNCTION our.server_checks(OUT check_name text, OUT status text, OUT detail text,
    OUT hint text)
    RETURNS SETOF record LANGUAGE sql VOLATILE SECURITY DEFINER ROWS 3 SET search_path = pg_catalog, pg_temp AS $$
    WITH state AS MATERIALIZED (
        SELECT *, our.foreign_fence() AS foreign_fence FROM our.status()
    ), finding (check_name, status, detail, hint) AS (
        SELECT 'shard', 'critical', * FROM our.shard_fault()
        UNION ALL
        SELECT 'clock', 'critical', fault.* FROM state,
            our.jump_fault(our.fence(), our.now()) AS fault
        WHERE foreign_fence IS NULL
        UNION ALL
        SELECT 'clock', 'warning', format('the clock is %s behind the time of new IDs', clock_behind_ms / 1000 || ' s'),
            format('Correct the clock, or wait until it has caught up. If it is right now and was ahead before, '
                'run: SELECT %s.snowflake_reset_clock();', '@extschema@')
        FROM state WHERE clock_behind_ms > 0
        UNION ALL
        SELECT 'fence', 'critical', fault.* FROM state, our.fence_fault(foreign_fence) AS fault
        UNION ALL
        SELECT 'fence', 'critical', * FROM our.state_fault()
    )
    SELECT checks.check_name, coalesce(finding.status, 'ok'), coalesce(finding.detail, all_clear), finding.hint
    FROM state, LATERAL (VALUES
        ('shard', format('shard %s, from snowflake_set_shard()%s', shard_id,
            CASE WHEN our.given_shard() & 2147483648 <> 0 THEN ', and kept in copies' END)),
        ('clock', 'the clock is not behind and has not jumped'),
        ('fence', 'the fence is within reach of the clock')
    ) AS checks (check_name, all_clear)
    LEFT JOIN finding ON finding.check_name = checks.check_name AND finding.detail IS NOT NULL;
$$;
