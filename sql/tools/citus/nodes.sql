-- The coordinator of a Citus cluster asks every node one of a few fixed questions, with facts as JSON. Each node
-- answers with the caller's rights, in a transaction of its own. This file carries the questions; health.sql,
-- stored_keys.sql and adoption.sql each hold both sides of theirs.

-- Nothing to refuse: this edition supports a cluster.
CREATE OR REPLACE FUNCTION tool.require_cluster_support(cannot text) RETURNS void
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT;
$$;

-- One node's answer.
CREATE OR REPLACE FUNCTION tool.answer(question text, facts jsonb) RETURNS jsonb
    LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
BEGIN
    RETURN CASE question
        WHEN 'state' THEN tool.node_state()
        WHEN 'keys' THEN tool.node_keys(facts)
        WHEN 'ahead' THEN tool.node_keys_ahead(facts)
        WHEN 'advance' THEN tool.advance_node(facts)
        WHEN 'adopt' THEN tool.adopt_on_worker(facts)
    END;
END
$$;

-- Cancels the running statement after that long; with NULL, only as statement_timeout says.
CREATE OR REPLACE FUNCTION tool.limit_statement(milliseconds integer) RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_limit_statement_wrapper';

-- The answers of these nodes, or why there are none. If one is late, each is asked again by itself, to find out which.
CREATE OR REPLACE FUNCTION tool.ask_in_time(nodes integer[], question text, facts jsonb, patience_ms integer)
    RETURNS TABLE (node text, answer jsonb, failure text)
    LANGUAGE plpgsql VOLATILE SET citus.node_connection_timeout = '4s' @path@ AS $$
#variable_conflict use_column
DECLARE
    deadline CONSTANT timestamptz := clock_timestamp() + patience_ms * interval '1 ms';
BEGIN
    PERFORM tool.limit_statement(patience_ms);
    RETURN QUERY
        SELECT format('node %s:%s', node_name, node_port), CASE WHEN success THEN result::jsonb END, CASE WHEN NOT success THEN result END
        FROM (SELECT array_agg(nodename), array_agg(nodeport), array_agg(format('SELECT %s(%L::text, %L::jsonb)', 'tool.answer', question, facts))
              FROM pg_dist_node WHERE nodeid = ANY (nodes)) AS asked (names, ports, commands),
            master_run_on_worker(names, ports, commands, true);
    PERFORM tool.limit_statement(NULL);
EXCEPTION WHEN query_canceled THEN
    IF (clock_timestamp() >= deadline) IS NOT TRUE THEN
        RAISE;
    END IF;
    PERFORM tool.limit_statement(NULL);
    IF cardinality(nodes) > 1 THEN
        RETURN QUERY SELECT it.* FROM unnest(nodes) AS one, tool.ask_in_time(ARRAY[one], question, facts, patience_ms) AS it;
    ELSE
        RETURN QUERY SELECT format('node %s:%s', nodename, nodeport), NULL::jsonb, 'it took too long' FROM pg_dist_node WHERE nodeid = nodes[1];
    END IF;
END
$$;

-- Each active worker's answer, or why there is none. What changes something or waits for locks may take any time.
CREATE OR REPLACE FUNCTION tool.ask_workers(question text, facts jsonb) RETURNS TABLE (node text, answer jsonb, failure text)
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY SELECT * FROM tool.ask_in_time(
        ARRAY(SELECT nodeid FROM pg_dist_node JOIN citus_get_active_worker_nodes() ON (nodename, nodeport) = (node_name, node_port)),
        question, facts, CASE WHEN question IN ('state', 'ahead') THEN 5000 WHEN facts -> 'waits' = 'false' THEN 60000 END) ORDER BY 1;
END
$$;

-- The same, after the coordinator's own answer.
CREATE OR REPLACE FUNCTION tool.ask_nodes(question text, facts jsonb) RETURNS TABLE (node text, answer jsonb, failure text)
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT 'the coordinator', tool.answer(question, facts), NULL UNION ALL SELECT * FROM tool.ask_workers(question, facts);
$$;

-- Fails unless every node answers, has a shard, and shares it with no other.
CREATE OR REPLACE FUNCTION tool.require_sound_cluster() RETURNS void
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT tool.require(false, '55000', detail, hint) FROM tool.cluster_findings()
    WHERE status = 'critical' AND check_name IN ('shard', 'shared_shard');
$$;
