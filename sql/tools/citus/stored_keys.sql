-- The stored keys of a cluster. A node's key may lie on any other. So the coordinator first gathers the highest key
-- of each of our shards from all of Citus's, and then shows these keys to every node.

-- The highest recent key of each shard in a table and its descendants, by index.
CREATE OR REPLACE FUNCTION tool.highest_keys(
    tbl oid, number smallint, layout api.snowflake_layout, since timestamptz, waits_for_locks boolean
) RETURNS TABLE (key bigint, passed_over text)
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 3 AS 'MODULE_PATHNAME', 'snowflake_highest_keys_wrapper';

-- Whether this server has yet to pass a key; NULL unless that is of one of its shards.
CREATE OR REPLACE FUNCTION tool.is_ahead(key bigint, layout api.snowflake_layout) RETURNS boolean
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_is_ahead_wrapper';

-- The answer to 'keys': at least one entry for each of the wanted pieces that this node has.
CREATE OR REPLACE FUNCTION tool.node_keys(facts jsonb) RETURNS jsonb
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object('number', wanted.number, 'key', key, 'passed_over', passed_over)), '[]')
    FROM jsonb_to_recordset(facts -> 'pieces') AS wanted (number integer, piece text, col name, layout api.snowflake_layout)
    JOIN pg_attribute ON (attrelid, attname) = (to_regclass(piece), col)
    LEFT JOIN LATERAL tool.highest_keys(attrelid, attnum, layout, (facts ->> 'since')::timestamptz, (facts -> 'waits')::boolean) ON true;
$$;

-- The answer to 'ahead': those of these keys that this node has yet to pass.
CREATE OR REPLACE FUNCTION tool.node_keys_ahead(keys jsonb) RETURNS jsonb
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT coalesce(jsonb_agg(it), '[]') FROM jsonb_to_recordset(keys) AS it (place text, key bigint, layout api.snowflake_layout)
    WHERE tool.is_ahead(key, layout);
$$;

-- The answer to 'advance', once this node is past the present moment and past its own among these keys.
CREATE OR REPLACE FUNCTION tool.advance_node(keys jsonb) RETURNS jsonb
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT tool.pass_the_present();
    SELECT tool.pass_key(place, key, layout) FROM jsonb_to_recordset(keys) AS it (place text, key bigint, layout api.snowflake_layout)
    WHERE tool.is_ahead(key, layout) IS NOT NULL;
    SELECT '[]'::jsonb;
$$;

-- The tables in which Citus keeps the rows of the snowflake columns; or one row for a column that cannot be read.
CREATE OR REPLACE FUNCTION tool.key_pieces(sees_all boolean)
    RETURNS TABLE (number bigint, place text, piece text, col name, layout api.snowflake_layout, passed_over text)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT row_number() OVER (), format('%s.%I', k.tbl, k.col),
            -- Citus leaves out the schema public.
            CASE cardinality(parse_ident(named)) WHEN 1 THEN 'public.' || named ELSE named END, k.col, k.layout, obstacle
        FROM tool.key_columns() k JOIN pg_class c ON c.oid = k.tbl, LATERAL (SELECT CASE
            WHEN k.layout IS NULL THEN 'its layout is not a constant'
            WHEN NOT has_schema_privilege(relnamespace, 'USAGE') THEN 'no right to read it'
            WHEN NOT tool.is_coordinator() THEN 'only the coordinator reads it'
        END) AS it (obstacle)
        LEFT JOIN LATERAL (SELECT shard_name(logicalrelid, shardid) FROM pg_dist_shard WHERE logicalrelid = k.tbl AND obstacle IS NULL)
            AS shard (named) ON true
        WHERE tool.is_citus_table(k.tbl) AND (sees_all OR tool.can_see(k.tbl));
END
$$;

-- The keys that a node has yet to pass, and what could not be read. With catches_up, the nodes pass them instead.
CREATE OR REPLACE FUNCTION tool.cluster_keys(catches_up boolean) RETURNS TABLE (found_in text, ahead bigint, unread text)
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    pieces jsonb;
    since timestamptz;
    keys jsonb;
BEGIN
    IF to_regclass('pg_catalog.pg_dist_shard') IS NULL THEN
        RETURN;
    END IF;
    SELECT jsonb_agg(p) INTO pieces FROM tool.key_pieces(catches_up) p;
    RETURN QUERY SELECT place, NULL::bigint, passed_over FROM jsonb_to_recordset(pieces) AS p (place text, passed_over text)
        WHERE passed_over IS NOT NULL;
    IF pieces IS NULL OR NOT tool.is_coordinator() THEN
        RETURN;
    END IF;
    IF catches_up THEN
        -- The nodes would not see this transaction's rows, and might wait for its locks for ever.
        PERFORM tool.require(transaction_number = 0, '25001',
            'cannot catch up in a transaction that has used the tables of Citus',
            'Commit, and call snowflake_catch_up() in a transaction of its own.') FROM get_current_transaction_id();
        PERFORM tool.require_sound_cluster();
    END IF;

    SELECT min((answer ->> 'clock')::timestamptz), min(node) FILTER (WHERE failure = 'it took too long')
    INTO since, found_in FROM tool.ask_nodes('state', '{}');
    IF found_in IS NOT NULL THEN
        unread := 'it took too long';
        RETURN NEXT;
        RETURN;
    END IF;
    WITH seen AS MATERIALIZED (
        SELECT it.* FROM tool.ask_nodes('keys', jsonb_build_object('pieces', pieces, 'since', since, 'waits', catches_up)),
            jsonb_to_recordset(answer) AS it (number integer, key bigint, passed_over text)
    )
    SELECT coalesce(jsonb_agg(DISTINCT jsonb_build_object('place', place, 'layout', layout, 'key', key, 'passed_over',
        CASE WHEN seen.number IS NULL THEN 'a part of it was on no node that answered' ELSE seen.passed_over END)), '[]')
    INTO keys FROM jsonb_to_recordset(pieces) AS p (number integer, place text, piece text, layout text) LEFT JOIN seen USING (number)
    WHERE piece IS NOT NULL;
    RETURN QUERY SELECT place, NULL::bigint, passed_over FROM jsonb_to_recordset(keys) AS k (place text, passed_over text)
        WHERE passed_over IS NOT NULL;

    IF catches_up THEN
        PERFORM tool.require(failure IS NULL, '55000', format('%s could not catch up: %s', node, failure),
            'Correct that, and call snowflake_catch_up() again.') FROM tool.ask_nodes('advance', keys);
    ELSE
        RETURN QUERY SELECT format('for %s, %s', node, place), key, NULL::text
            FROM tool.ask_nodes('ahead', keys), jsonb_to_recordset(answer) AS k (place text, key bigint);
    END IF;
END
$$;
