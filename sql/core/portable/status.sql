-- What can keep the generator from issuing, said once for its errors and for snowflake_health().

-- How to give the database a shard.
CREATE OR REPLACE FUNCTION core.set_shard_hint(choice text, example integer) RETURNS text
    LANGUAGE sql STABLE @pinned@ AS $$
    SELECT format('Choose %s, and as %s run: SELECT %s.snowflake_set_shard(%s);', choice, core.admin(),
        '@extschema@', example);
$$;

-- Why the database has no shard of its own, if so.
CREATE OR REPLACE FUNCTION core.shard_fault(OUT detail text, OUT hint text)
    LANGUAGE sql VOLATILE @pinned@ AS $$
    SELECT CASE WHEN stored IS NULL THEN 'this database''s shard_id is not set'
            ELSE format('this database is a copy, and its shard %s may still be in use elsewhere', stored & 2147483647) END,
        CASE WHEN stored IS NULL THEN core.set_shard_hint('a number that no other database uses'::text, 1)
            ELSE format('After a pg_upgrade, or a move that has retired the original, keep shard %s. Otherwise choose a number '
                'that no other database uses. Pass it to %s.snowflake_set_shard(), as %s.',
                stored & 2147483647, '@extschema@', core.admin()) END
    FROM core.given_shard() AS stored
    WHERE core.own_shard(stored) IS NULL
    UNION ALL
    -- Whoever set it takes this for another shard, as in a copy. With the extension's files there, it may be for another database.
    SELECT format('snowflake_id.shard_id is %s, but the SQL edition has no settings, and this database has shard %s', wanted, shard),
        'Remove that setting. ' || core.set_shard_hint('a number that no other database uses'::text, 1)
    FROM btrim(current_setting('snowflake_id.shard_id', true)) AS wanted, core.own_shard(core.given_shard()) AS shard
    WHERE CASE WHEN wanted NOT IN ('', '-1', shard::text)
        THEN NOT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'snowflake_id') END;
$$;

-- Raises the error of a missing shard, unless one has been given just now.
CREATE OR REPLACE FUNCTION core.no_shard()
    RETURNS integer LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require(false, '55000'::text, detail, hint) FROM core.shard_fault() WHERE detail IS NOT NULL;
    RETURN core.shard();
END
$$;

-- Says so if a fence is too far ahead to start from.
CREATE OR REPLACE FUNCTION core.fence_fault(fence bigint, OUT detail text, OUT hint text)
    LANGUAGE sql VOLATILE @pinned@ AS $$
    SELECT format('this database may have issued IDs up to %s, far ahead of the clock',
            core.at(least(fence, core.last_ms()))),
        format('Correct the clock. If it is right now and was wrong before, as %s run: SELECT %s.snowflake_reset_clock();',
            core.admin(), '@extschema@')
    WHERE fence > core.ms(clock_timestamp() + core.max_clock_jump());
$$;

-- Says so if a time is far past the last ID of this run.
-- SQL has no monotonic clock, so only a very long gap tells a jump from an idle spell.
CREATE OR REPLACE FUNCTION core.jump_fault(own_fence bigint, at_ms bigint, OUT detail text, OUT hint text)
    LANGUAGE sql VOLATILE @pinned@ AS $$
    SELECT format('the clock has jumped ahead by %s days', days),
        format('Correct the clock. If it is right now, as %s run: SELECT %s.snowflake_accept_clock();',
            core.admin(), '@extschema@')
    FROM (SELECT (at_ms - own_fence) / 86400000) AS gap (days) WHERE days >= 400;
$$;

-- Says so if a sequence no longer behaves as the generator needs.
CREATE OR REPLACE FUNCTION core.state_fault(OUT detail text, OUT hint text)
    LANGUAGE sql STABLE @pinned@ AS $$
    SELECT format('the sequence %s of snowflake_id has been altered', sequence), format(
        'As %s run: ALTER SEQUENCE %s SET %s; ALTER SEQUENCE %2$s CACHE 1 NO CYCLE%4$s;',
        core.admin(), sequence, CASE WHEN is_logged THEN 'LOGGED' ELSE 'UNLOGGED' END, ' INCREMENT ' || step)
    FROM core.sequences()
    LEFT JOIN (SELECT core.lane(tick_ms), core.stride() FROM unnest(core.ticks()) AS tick_ms) AS lane (sequence, step) USING (sequence)
    WHERE NOT (SELECT is_logged = (relpersistence = 'p') AND seqcache = 1 AND NOT seqcycle
            AND seqincrement = coalesce(step, seqincrement)
        FROM pg_class c, pg_sequence WHERE c.oid = sequence AND seqrelid = sequence);
$$;

-- The fence, if the lanes have yet to start from it.
-- On a standby no lane is intact.
CREATE OR REPLACE FUNCTION core.foreign_fence()
    RETURNS bigint LANGUAGE sql VOLATILE @pinned@ AS $$
    SELECT fence FROM core.fence() AS fence
    WHERE CASE WHEN core.highest_ms() IS NULL THEN true ELSE NOT core.is_own_fence(fence) END;
$$;

-- What snowflake_status shows.
CREATE OR REPLACE FUNCTION core.status(
    OUT shard_id integer, OUT lead_ms bigint, OUT clock_behind_ms bigint, OUT fence_time timestamptz
) LANGUAGE plpgsql VOLATILE SECURITY DEFINER @pinned@ AS $$
DECLARE
    ahead_ms CONSTANT bigint := greatest(0, greatest(core.foreign_fence(), core.highest_ms()) - core.now());
BEGIN
    shard_id := core.shard();
    -- The lanes start some seconds ahead after a restart, and after a tool has set the sequences.
    clock_behind_ms := CASE WHEN ahead_ms > 10000 THEN ahead_ms ELSE 0 END;
    lead_ms := ahead_ms - clock_behind_ms;
    fence_time := core.at(nullif(least(core.fence(), core.last_ms()), 0));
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
            FROM core.status();
    END IF;
END
$$;
COMMENT ON VIEW api.snowflake_status IS 'the state of the generator';

-- Checks of shard, clock and fence.
CREATE OR REPLACE FUNCTION core.server_checks(OUT check_name text, OUT status text, OUT detail text,
    OUT hint text)
    RETURNS SETOF record LANGUAGE sql VOLATILE SECURITY DEFINER ROWS 3 @pinned@ AS $$
    WITH state AS MATERIALIZED (
        SELECT *, core.foreign_fence() AS foreign_fence FROM core.status()
    ), finding (check_name, status, detail, hint) AS (
        SELECT 'shard', 'critical', * FROM core.shard_fault()
        UNION ALL
        SELECT 'clock', 'critical', fault.* FROM state,
            core.jump_fault(core.fence(), core.now()) AS fault
        WHERE foreign_fence IS NULL
        UNION ALL
        SELECT 'clock', 'warning', format('the clock is %s behind the time of new IDs', clock_behind_ms / 1000 || ' s'),
            format('Correct the clock, or wait until it has caught up. If it is right now and was ahead before, '
                'run: SELECT %s.snowflake_reset_clock();', '@extschema@')
        FROM state WHERE clock_behind_ms > 0
        UNION ALL
        SELECT 'fence', 'critical', fault.* FROM state, core.fence_fault(foreign_fence) AS fault
        UNION ALL
        SELECT 'fence', 'critical', * FROM core.state_fault()
    )
    SELECT checks.check_name, coalesce(finding.status, 'ok'), coalesce(finding.detail, all_clear), finding.hint
    FROM state, LATERAL (VALUES
        ('shard', format('shard %s, from snowflake_set_shard()%s', shard_id,
            CASE WHEN core.given_shard() & 2147483648 <> 0 THEN ', and kept in copies' END)),
        ('clock', 'the clock is not behind and has not jumped'),
        ('fence', 'the fence is within reach of the clock')
    ) AS checks (check_name, all_clear)
    LEFT JOIN finding ON finding.check_name = checks.check_name AND finding.detail IS NOT NULL;
$$;

-- Whether the generator could still issue this ID or a lower one.
CREATE OR REPLACE FUNCTION core.has_yet_to_pass(id bigint, layout api.snowflake_layout) RETURNS boolean
    LANGUAGE sql VOLATILE STRICT SECURITY DEFINER @pinned@ AS $$
    SELECT id_tick * spec.tick_ms >= greatest(core.now() / spec.tick_ms * spec.tick_ms, core.foreign_fence())
        -- A lane that is not intact will start at the fence.
        AND coalesce((id_tick, core.sequence_of(id, spec)) > (lane.tick, lane.counter), id_tick * spec.tick_ms >= core.fence())
    FROM core.spec_of(layout) AS spec JOIN core.lanes() AS lane USING (tick_ms),
        LATERAL (SELECT core.ms_of(id, spec) / spec.tick_ms) AS key (id_tick);
$$;
