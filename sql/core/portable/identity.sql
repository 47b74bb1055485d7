-- Which database this is, which run of its server, and which shard it was given.
--
-- None of these changes while a session lasts, or only seldom. So a plan holds each as a constant, and a call pays nothing.
-- Planning asks for them many times over, so they are in PL/pgSQL, which keeps its own plans.

-- 32 bits that a standby shares, and a restored or copied database does not.
CREATE OR REPLACE FUNCTION core.home()
    RETURNS bigint LANGUAGE plpgsql IMMUTABLE @pinned@ AS $$
BEGIN
    RETURN (
        SELECT hashtextextended(concat_ws('/', system_identifier, d.oid, to_regclass('api.snowflake_fence')::oid), 0) >> 32
        FROM pg_control_system(), pg_database d WHERE datname = current_database());
END
$$;

-- 64 bits that are new in each copy, at each start of the server, and after each crash.
-- The postmaster outlives the crash of a backend, but the statistics start anew: this is pg_stat_bgwriter.stats_reset.
CREATE OR REPLACE FUNCTION core.present_stamp()
    RETURNS bigint LANGUAGE plpgsql STABLE @pinned@ AS $$
BEGIN
    RETURN hashtextextended(concat_ws('/', extract(epoch FROM pg_postmaster_start_time()),
        extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time())), core.home());
END
$$;

-- The same, as a plan holds it. So whatever repairs the state goes by the other.
CREATE OR REPLACE FUNCTION core.run_stamp()
    RETURNS bigint LANGUAGE plpgsql IMMUTABLE @pinned@ AS $$
BEGIN
    RETURN core.present_stamp();
END
$$;

-- Makes this session's plans take the shard and core.run_stamp() anew. A reset of the statistics changes the latter too.
CREATE OR REPLACE FUNCTION core.refresh_identity() RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    -- In mid-transaction, a session hears of others' changes to the catalog only when it takes a lock, as this does.
    PERFORM pg_get_triggerdef(0::oid);
    PERFORM pg_stat_clear_snapshot();
    DISCARD PLANS;
EXCEPTION WHEN insufficient_privilege THEN
    -- The refresh of a materialized view forbids it, and so does a subscription. With an old stamp, each call takes the lock.
    RETURN;
END
$$;

-- Rule 7: the shard lies in the catalog, where no tool that sets sequences or restores data reaches: in a setting of this
-- function, which reads its own definition. That takes only ownership to change, and is current under any snapshot.
-- The value has 32 bits of core.home(), one for keep_in_copies, and 31 of shard.
--
-- Servers that start from one image of a data directory number a dump's objects alike, and so agree on core.home().
-- Hence the birthmark: a constraint that is made anew with each value. A restore gives it another OID, which spoils the 32 bits.
DO $$
BEGIN
    IF to_regtype('core.birthmark') IS NULL THEN
        CREATE DOMAIN core.birthmark AS boolean;
    END IF;
    IF to_regproc('core.stored_shard') IS NULL THEN
-- At the margin, where the build looks for names.
CREATE FUNCTION core.stored_shard() RETURNS bigint LANGUAGE plpgsql IMMUTABLE
        @path@ SET application_name = 'no shard' @pinned@ AS $body$
        DECLARE
            definition CONSTANT text := pg_get_functiondef(to_regproc('core.stored_shard'));
            stored CONSTANT bigint := substring(definition FROM 'stored shard (-?[0-9]+)');
            birthmark CONSTANT oid := substring(definition FROM ' with birthmark ([0-9]+)');
        BEGIN
            RETURN CASE WHEN (pg_identify_object('pg_constraint'::regclass, birthmark, 0)).identity LIKE 'snowflake_birthmark on %'
                THEN stored ELSE stored # (1::bigint << 32) END;
        END
        $body$;
    END IF;
END
$$;

-- Being STABLE, this is inlined and not evaluated. So PostgreSQL knows which plans hold the shard.
CREATE OR REPLACE FUNCTION core.given_shard() RETURNS bigint LANGUAGE sql STABLE
    RETURN core.stored_shard();

-- Stores a value of core.given_shard(), which only its owner can do. An event trigger may take an ID after any of these
-- statements, so until the birthmark is new, the value is one that needs none.
CREATE OR REPLACE FUNCTION core.store_shard(stored bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @pinned@ SET client_min_messages = warning AS $$
BEGIN
    EXECUTE format('ALTER FUNCTION %s() SET application_name = %L', 'core.stored_shard',
        format('stored shard %s with birthmark 0', stored & 4294967295 | 2147483648));
    ALTER DOMAIN core.birthmark DROP CONSTRAINT IF EXISTS snowflake_birthmark;
    ALTER DOMAIN core.birthmark ADD CONSTRAINT snowflake_birthmark CHECK (true);
    EXECUTE (
        SELECT format('ALTER FUNCTION %s() SET application_name = %L', 'core.stored_shard',
            format('stored shard %s with birthmark %s', stored, objid))
        FROM pg_get_object_address('domain constraint', ARRAY['core.birthmark'], '{snowflake_birthmark}'));
    -- This changes nothing, but makes every session plan anew.
    ALTER FUNCTION core.given_shard() STABLE;
END
$$;

-- The shard in a value of core.given_shard(), if it was given to this database or to all its copies.
CREATE OR REPLACE FUNCTION core.own_shard(stored bigint) RETURNS integer
    LANGUAGE plpgsql IMMUTABLE @pinned@ AS $$
BEGIN
    RETURN CASE WHEN stored >> 32 = core.home() OR stored & 2147483648 <> 0 THEN stored & 2147483647 END;
END
$$;

-- This database's shard, or NULL.
CREATE OR REPLACE FUNCTION core.shard() RETURNS integer LANGUAGE sql STABLE
    RETURN core.own_shard(core.given_shard());

-- What whole strides leave of each draw: the shard, or a number that is no shard.
CREATE OR REPLACE FUNCTION core.remainder() RETURNS bigint LANGUAGE sql STABLE
    RETURN coalesce(core.shard(), 2147483648);
