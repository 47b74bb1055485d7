-- Giving the server its shard. Any role may call these: the library asks for the right to set the parameter.

-- A NULL for keep_in_copies means false, unless the shard stays as it is.
CREATE OR REPLACE FUNCTION core.set_shard(shard_id integer, keep_in_copies boolean) RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_set_shard_wrapper';

-- ALTER SYSTEM reaches no standby.
CREATE OR REPLACE FUNCTION core.mention_standbys() RETURNS void
    LANGUAGE plpgsql VOLATILE @path@ AS $$
#variable_conflict use_column
DECLARE
    -- A subscriber's connection has a database.
    standbys CONSTANT bigint := (SELECT count(*) FROM pg_stat_replication JOIN pg_stat_activity USING (pid) WHERE datid IS NULL);
BEGIN
    IF standbys > 0 AND (SELECT shard_source = 'setting' FROM core.status()) THEN
        RAISE WARNING USING MESSAGE = format('the standbys of this server, of which %s connected, need a shard too',
                CASE standbys WHEN 1 THEN 'one is' ELSE standbys || ' are' END),
            HINT = 'Call snowflake_set_shard() on each, or every insert will fail after a switch-over.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION api.snowflake_set_shard(shard_id integer, keep_in_copies boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM tool.require(keep_in_copies IS NOT NULL, '22023'::text, 'keep_in_copies is null'::text,
        'Give true if copies are to go on issuing in this shard, and false if they are to refuse.'::text);
    PERFORM core.set_shard(shard_id, keep_in_copies);
    PERFORM core.mention_standbys();
END
$$;
COMMENT ON FUNCTION api.snowflake_set_shard(integer, boolean)
    IS 'gives this server its shard, and says whether its copies go on issuing in it';

CREATE OR REPLACE FUNCTION api.snowflake_set_shard(shard_id integer) RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.set_shard(shard_id, NULL::boolean);
    PERFORM core.mention_standbys();
END
$$;
COMMENT ON FUNCTION api.snowflake_set_shard(integer) IS 'gives this server its shard, or confirms it in a copy';
