-- What the tools ask about a Citus cluster. Only the extension works across nodes: see tools/citus/.

-- Fails, as this edition cannot give each node a shard.
CREATE OR REPLACE FUNCTION tool.require_cluster_support(cannot text) RETURNS void
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.require(false, '0A000', cannot || ': Citus manages its tables',
        'Nothing was changed. A cluster needs the extension; the SQL edition does not support it.');
$$;

-- What is wrong with the other nodes: nothing that is known.
CREATE OR REPLACE FUNCTION tool.cluster_findings() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT NULL, NULL, NULL, NULL WHERE false;
$$;

-- The keys of Citus tables, which are all passed over.
CREATE OR REPLACE FUNCTION tool.cluster_keys(catches_up boolean) RETURNS TABLE (found_in text, ahead bigint, unread text)
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT format('%s.%I', tbl, col), NULL::bigint, 'a table of Citus' FROM tool.key_columns()
    WHERE tool.is_citus_table(tbl) AND (catches_up OR tool.can_see(tbl));
$$;
