-- What is different about migrating a table of Citus.
--
-- Citus passes most statements on to every node, within the transaction. It will not change the default of a
-- distribution column, nor drop an identity. Such a key is "unshared": each worker changes it first, in a
-- transaction of its own, and the coordinator's steps then change it there alone. In between, or for good if the
-- coordinator fails, workers issue snowflakes while it counts. Those keys never meet, and a second run ends it.
-- The keys of two generators could meet, so an unshared key is adopted only from a counter.

-- Whether a migration changes any table of Citus.
CREATE OR REPLACE FUNCTION tool.involves_citus(scope record.scope) RETURNS boolean
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT EXISTS (SELECT FROM unnest(scope.narrow || scope.replaced) WHERE tool.is_citus_table(relation));
$$;

-- Whether each node must change this key's default by itself.
CREATE OR REPLACE FUNCTION tool.is_unshared(key record.column) RETURNS boolean
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.is_citus_table(key.relation) AND (tool.is_distribution_column(key) OR attidentity <> '')
    FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number);
$$;

-- A statement about a key, kept from the other nodes if Citus would refuse to pass it on.
CREATE OR REPLACE FUNCTION tool.for_this_node(statement text, key record.column) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT CASE WHEN tool.is_unshared(key)
        THEN format('SET LOCAL %1$s = off; %2$s; SET LOCAL %1$s = on', 'citus.enable_ddl_propagation', statement) ELSE statement END;
$$;

-- What precedes the locks of a plan with this fingerprint. Returns whether workers have changed anything; NULL if the
-- plan is out of date.
CREATE OR REPLACE FUNCTION tool.prepare_cluster(request record.request, fingerprint text) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    scope CONSTANT record.scope := latest.scope_of(request);
BEGIN
    IF NOT tool.involves_citus(scope) THEN
        RETURN false;
    END IF;
    PERFORM tool.use_one_connection();
    -- A plan that is out of date must change no worker.
    BEGIN
        IF tool.verified_steps(scope, fingerprint) IS NULL THEN
            RETURN NULL;
        END IF;
        RAISE SQLSTATE 'SFUND';
    EXCEPTION WHEN SQLSTATE 'SFUND' THEN
        NULL;
    END;
    IF scope.new_keys <> '{}' THEN
        PERFORM tool.prepare_workers(scope);
    END IF;
    RETURN EXISTS (SELECT FROM unnest(scope.new_keys) AS key WHERE tool.is_unshared(key));
END
$$;

-- What Citus cannot do, or not on every node alike.
CREATE OR REPLACE FUNCTION tool.citus_obstacles(scope record.scope) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('%s.%I %s', attrelid::regclass, attname, reason)
    FROM unnest(scope.narrow) AS key JOIN pg_attribute ON (attrelid, attnum) = (key.relation, key.number), LATERAL (VALUES
        (tool.is_distribution_column(key), 'is a distribution column, which Citus cannot widen'),
        (key <> ALL (scope.replaced) AND EXISTS (
            SELECT FROM tool.default_needs(key.relation, key.number) JOIN pg_sequence ON seqrelid = refobjid
            UNION ALL SELECT FROM tool.owned_sequences(key)), 'keeps a sequence, with which Citus cannot widen it'),
        (attidentity <> '', 'is an identity, which Citus cannot widen')
    ) AS problem (applies, reason)
    WHERE tool.is_citus_table(key.relation) AND applies
    UNION
    SELECT format('%s.%I is a distribution column, whose generator Citus cannot replace on all nodes at once', attrelid::regclass, attname)
    FROM unnest(scope.replaced) AS key JOIN pg_attribute ON (attrelid, attnum) = (key.relation, key.number)
    WHERE tool.is_unshared(key) AND tool.default_text(key) !~ '^nextval\(''([^'']|'''')*''::regclass\)$'
    UNION
    SELECT format('other columns use the sequence %s, which Citus cannot part from %s.%I', sequence::regclass, tbl, col)
    FROM tool.old_sequences(scope.adopted, scope.replaced) WHERE is_owned AND is_shared AND tool.is_citus_table(tbl);
$$;

-- Raises an error unless every node will end up with the same definitions.
CREATE OR REPLACE FUNCTION tool.refuse_citus_obstacles(scope record.scope, is_online boolean) RETURNS void
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    cannot CONSTANT text := 'cannot ' || scope.subject;
    problems CONSTANT text := tool.listing(cannot, ARRAY(SELECT tool.citus_obstacles(scope) ORDER BY 1));
BEGIN
    PERFORM tool.require_cluster_support(cannot);
    PERFORM tool.require(NOT is_online, '0A000', cannot || ' online: Citus manages its tables',
        'Nothing was changed. Use the offline way, snowflake_adopt(). For a bigint key that takes only a moment.');
    PERFORM tool.require_reach(cannot);
    PERFORM tool.require(problems IS NULL, '0A000', rtrim(problems, '.'),
        'Nothing was changed. Call undistribute_table(), run this again, and then distribute the tables again. '
        'Meanwhile all their rows lie on the coordinator.');
    -- Or the workers would issue keys that these cannot hold yet.
    PERFORM tool.require(false, '55000', format('%s: %s.%I references it, and is narrow', cannot, attrelid::regclass, attname),
        format('Nothing was changed. First run: SELECT %s(%L, %L);', 'api.snowflake_widen', attrelid::regclass, attname))
    FROM unnest(scope.new_keys) AS key, unnest(tool.narrow(ARRAY(SELECT tool.linked(key)))) AS narrow
    JOIN pg_attribute ON (attrelid, attnum) = (narrow.relation, narrow.number) WHERE tool.is_unshared(key);
END
$$;

-- Says which keys the workers change ahead of the transaction.
CREATE OR REPLACE FUNCTION tool.unshared_warning(keys record.column[]) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.listing('The workers change these defaults first, and a rollback does not undo that; after one, run this again',
        ARRAY(SELECT format('%s.%I', attrelid::regclass, attname)
              FROM unnest(keys) AS key JOIN pg_attribute ON (attrelid, attnum) = (key.relation, key.number)
              WHERE tool.is_unshared(key) ORDER BY 1));
$$;
