-- Which tables Citus manages. Such a table is an empty shell on every node, and its rows lie in shards.
-- tools/citus/ talks to the other nodes. All of this is PL/pgSQL, which looks for Citus only when it gets there.

-- Whether a table is distributed, a reference table, or a local one that Citus knows.
CREATE OR REPLACE FUNCTION tool.is_citus_table(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = relation);
END
$$;

-- Whether a column's value decides which shard a row goes to.
CREATE OR REPLACE FUNCTION tool.is_distribution_column(key record.column) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    IF NOT tool.is_citus_table(key.relation) THEN
        RETURN false;
    END IF;
    -- The column is stored as an expression. column_to_column_name() would lock its table.
    RETURN EXISTS (SELECT FROM pg_dist_partition
        WHERE logicalrelid = key.relation AND partkey LIKE format('%%:varattno %s %%', key.number));
END
$$;

-- Whether this is the coordinator of a cluster. Every node starts out in its group, and a removed worker returns to it.
-- The library gives neither a shard.
CREATE OR REPLACE FUNCTION tool.is_coordinator() RETURNS boolean
    LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
BEGIN
    IF to_regclass('pg_catalog.pg_dist_local_group') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_dist_local_group, pg_dist_node WHERE pg_dist_local_group.groupid = 0)
        AND (SELECT shard_source <> 'citus' OR shard_id IS NOT NULL FROM api.snowflake_status);
END
$$;

-- After a query that used several connections to a node, or none to this one, Citus refuses most changes of the schema.
CREATE OR REPLACE FUNCTION tool.use_one_connection() RETURNS void
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT set_config('citus.multi_shard_modify_mode', 'sequential', true), set_config('citus.enable_local_execution', 'off', true);
$$;

-- Fails unless a change of the schema will reach every node.
CREATE OR REPLACE FUNCTION tool.require_reach(cannot text) RETURNS void
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.require(tool.is_coordinator() AND current_setting('citus.enable_ddl_propagation')::boolean, '55000',
        cannot || ': the change would not reach the other nodes',
        'Nothing was changed. Run this on the coordinator, with citus.enable_ddl_propagation on.');
$$;
