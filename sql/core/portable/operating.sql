-- Giving the database its shard, and the repairs of the clock. Like setval(), the repairs are not undone by a rollback.

-- Fails unless the session's role may make this call. A restore or a blanket grant may give EXECUTE to anyone,
-- so it takes the grant option too, which the owner always has. Inside a definer, current_user is the owner.
CREATE OR REPLACE FUNCTION core.require_admin(call name) RETURNS void
    LANGUAGE sql STABLE @pinned@ AS $$
    SELECT core.require(bool_or(has_function_privilege(caller, p.oid, 'EXECUTE WITH GRANT OPTION')), '42501'::text,
        format('permission denied for function %s', call),
        format('Call it as %s. To let this role call it, as that role run: GRANT EXECUTE ON FUNCTION %s TO %I WITH GRANT OPTION;',
            core.admin(), string_agg(p.oid::regprocedure::text, ', ' ORDER BY pronargs), caller))
    FROM coalesce(nullif(current_setting('role'), 'none')::name, session_user) AS caller
    LEFT JOIN pg_proc p ON proname = call AND p.oid IN (SELECT core.routines())
    GROUP BY caller;
$$;

CREATE OR REPLACE FUNCTION api.snowflake_set_shard(shard_id integer, keep_in_copies boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER @pinned@ AS $$
DECLARE
    stored bigint;
    fence bigint;
BEGIN
    PERFORM core.require_admin('snowflake_set_shard'::name);
    PERFORM core.require(shard_id >= 0, '22023'::text,
        format('%s is not a shard', coalesce(shard_id::text, 'null')),
        'Give a number from 0 up that no other database uses. The default layout has room for 0 to 1023.'::text);
    PERFORM core.require(keep_in_copies IS NOT NULL, '22023'::text, 'keep_in_copies is null'::text,
        'Give true if copies and upgraded databases are to go on issuing in this shard, and false if they are to refuse.'::text);
    -- The script takes this lock too. Two changes of one function would otherwise fail each other.
    PERFORM pg_advisory_xact_lock(hashtext('snowflake_id'), 0);
    PERFORM core.refresh_identity();
    stored := CASE WHEN keep_in_copies THEN 2147483648 ELSE core.home() << 32 END | shard_id;
    IF stored IS DISTINCT FROM core.given_shard() THEN
        -- Rule 7. Held to the end of the transaction: sessions that differ in their shard would take each other for a tool.
        PERFORM core.lock();
        fence := core.safe_fence();
        BEGIN
            PERFORM core.store_shard(stored);
        EXCEPTION WHEN object_not_in_prerequisite_state THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE = 'an event trigger failed before the shard was set: ' || SQLERRM,
                HINT = 'Disable the triggers on ddl_command_start until this call has ended.';
        END;
        -- An event trigger may have taken IDs meanwhile.
        PERFORM core.start_anew(greatest(fence, core.fence()));
    END IF;
    PERFORM core.repair_rights();
    IF core.has_tools() THEN
        PERFORM tool.pass_stored_keys();
    ELSE
        RAISE WARNING USING MESSAGE = 'no stored key was read, as this database has lost the tools of snowflake_id', HINT = core.tools_hint();
    END IF;
END
$$;
COMMENT ON FUNCTION api.snowflake_set_shard(integer, boolean)
    IS 'gives this database its shard, and says whether its copies go on issuing in it';

CREATE OR REPLACE FUNCTION api.snowflake_set_shard(shard_id integer) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER @pinned@ AS $$
BEGIN
    PERFORM api.snowflake_set_shard(shard_id, false);
END
$$;
COMMENT ON FUNCTION api.snowflake_set_shard(integer) IS 'gives this database its shard';

CREATE OR REPLACE FUNCTION api.snowflake_advance(id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER @pinned@ AS $$
DECLARE
    spec CONSTANT core.spec := core.spec_of(layout);
    id_ms CONSTANT bigint := core.ms_of(id, spec);
BEGIN
    PERFORM core.require_admin('snowflake_advance'::name);
    PERFORM core.require(detail IS NULL, '22023'::text,
        format('cannot advance to %s: it is more than %s ahead', core.at(id_ms),
            core.max_clock_jump()),
        'Check that the layout is the one that made the ID.'::text)
    FROM core.fence_fault(id_ms + spec.tick_ms);
    PERFORM core.heed_fence();
    PERFORM core.cover(0::bigint, spec);
    PERFORM core.raise_floor(id_ms + spec.tick_ms, 0::bigint);
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
COMMENT ON FUNCTION api.snowflake_advance IS 'makes every later ID of this database sort after this one';

CREATE OR REPLACE FUNCTION api.snowflake_accept_clock() RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER @pinned@ AS $$
BEGIN
    PERFORM core.require_admin('snowflake_accept_clock'::name);
    PERFORM core.heed_fence();
    PERFORM core.raise_floor(0::bigint, core.now());
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
COMMENT ON FUNCTION api.snowflake_accept_clock IS 'accepts a forward jump of the clock';

CREATE OR REPLACE FUNCTION api.snowflake_reset_clock() RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER @pinned@ AS $$
DECLARE
    former bigint;
    fence bigint;
BEGIN
    PERFORM core.require_admin('snowflake_reset_clock'::name);
    PERFORM core.lock();
    -- A fence that a right clock can explain is kept, so a needless reset repeats nothing.
    former := core.safe_fence();
    fence := CASE WHEN former <= core.now() + 10000 THEN former ELSE core.now() + 2000 END;
    IF fence < former THEN
        RAISE WARNING 'IDs with times from % to % may now be issued a second time', core.at(fence), core.at(least(former, core.last_ms()))
            USING HINT = 'Before the clock gets there, remove the rows that have such IDs, '
                'or give this database a shard that was not in use then.';
    END IF;
    PERFORM core.start_anew(fence);
    PERFORM core.heed_fence();
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
COMMENT ON FUNCTION api.snowflake_reset_clock IS 'takes the clock as right after it was wrongly ahead; IDs from that span may repeat';
