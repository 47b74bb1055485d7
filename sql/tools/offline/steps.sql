-- The steps of a migration, phase by phase. All of this only reads, and sorts by name rather than
-- by OID, so that equal schemas give equal plans.

-- The steps that follow the locks; with explains, also the warnings that are costly to find.
CREATE OR REPLACE FUNCTION tool.offline_steps(scope record.scope, explains boolean) RETURNS SETOF record.step
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    exclusive CONSTANT text := 'ACCESS EXCLUSIVE';
    on_citus CONSTANT boolean := tool.involves_citus(scope);
BEGIN
    PERFORM tool.refuse_obstacles(scope, false);

    RETURN QUERY SELECT sql, 'ACCESS SHARE', false, warning FROM tool.high_key_steps(scope.new_keys, scope.layout, explains);
    RETURN QUERY SELECT sql, exclusive, false, warning FROM tool.take_down_steps(scope);
    -- Citus widens a column only once it has no sequence.
    RETURN QUERY SELECT sql, exclusive, false, warning FROM tool.default_steps(scope) WHERE on_citus;
    RETURN QUERY SELECT sql, exclusive, rewritten IS NOT NULL, CASE WHEN explains THEN tool.rewrite_warning(rewritten) END
        FROM tool.rewrite_steps(scope);
    RETURN QUERY SELECT sql, exclusive, false, warning FROM tool.default_steps(scope) WHERE NOT on_citus;
    RETURN QUERY SELECT tool.put_back_steps(scope), exclusive, false, NULL;
    RETURN QUERY SELECT statement, exclusive, false, NULL FROM tool.proof_sql(scope) AS statement WHERE statement IS NOT NULL;
    RETURN QUERY
        SELECT format('REFRESH MATERIALIZED VIEW %s', view::regclass), exclusive, true, CASE WHEN explains THEN
            format('%s (%s) will show the present data, not that of its last refresh.',
                view::regclass, pg_size_pretty(pg_total_relation_size(view))) END
        FROM unnest(scope.views) WITH ORDINALITY AS v (view, place) JOIN pg_class ON oid = view
        WHERE relkind = 'm' AND relispopulated ORDER BY place;
    -- A change of type discards the column's statistics.
    RETURN QUERY
        SELECT DISTINCT format('ANALYZE %s', relation::regclass) COLLATE "C", 'SHARE UPDATE EXCLUSIVE', false, NULL
        FROM unnest(scope.narrow) WHERE NOT (SELECT relispartition FROM pg_class WHERE oid = relation) ORDER BY 1;
END
$$;

-- Drops the views, triggers, rules and policies that name narrow columns.
CREATE OR REPLACE FUNCTION tool.take_down_steps(scope record.scope) RETURNS TABLE (sql text, warning text)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT drop_sql, NULL FROM tool.attachments(scope.narrow, scope.views)
    UNION ALL
    (SELECT format('DROP %sVIEW %s', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, view::regclass),
        CASE WHEN EXISTS (SELECT FROM aclexplode(relacl) WHERE grantor <> relowner)
            THEN format('Privileges on %s that others granted will be granted again by its owner.', view::regclass) END
     FROM unnest(scope.views) WITH ORDINALITY AS v (view, place) JOIN pg_class ON oid = view ORDER BY place DESC);
$$;

-- Widens columns by rewriting their tables.
CREATE OR REPLACE FUNCTION tool.rewrite_steps(scope record.scope) RETURNS TABLE (sql text, rewritten record.column)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY SELECT alter_sql || ' NO INHERIT', NULL::record.column
        FROM tool.clashing_not_nulls(scope.narrow) ORDER BY descendants DESC, alter_sql COLLATE "C";
    -- One statement, and so one rewrite, for each table; those of the keys come first.
    RETURN QUERY
        SELECT format('ALTER TABLE %s %s', relation::regclass, string_agg(widening, ', ' ORDER BY attnum)),
            (relation, min(attnum))::record.column
        FROM unnest(scope.narrow), LATERAL (SELECT * FROM pg_attribute WHERE (attrelid, attnum) = (relation, number) OFFSET 0) AS a,
            format('ALTER COLUMN %I TYPE bigint%s', attname, CASE WHEN atttypid::regtype::text LIKE '%[]' THEN '[]' END) AS widening
        WHERE attinhcount = 0 GROUP BY relation
        ORDER BY relation NOT IN (SELECT key.relation FROM unnest(scope.keys) AS key), relation::regclass::text COLLATE "C";
    RETURN QUERY SELECT alter_sql || ' INHERIT', NULL::record.column
        FROM tool.clashing_not_nulls(scope.narrow) ORDER BY descendants, alter_sql COLLATE "C";
    RETURN QUERY SELECT tool.forgotten_sql(scope.narrow), NULL::record.column;
END
$$;

-- Gives keys their new default and drops their sequences; widens the sequences that stay.
CREATE OR REPLACE FUNCTION tool.default_steps(scope record.scope) RETURNS TABLE (sql text, warning text)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH step (place, statement, note) AS (
        -- An identity's sequence is widened with its column.
        SELECT 0, format('ALTER SEQUENCE %s AS bigint', sequence::regclass), NULL
        FROM tool.narrow_sequences(scope.narrow, scope.adopted) WHERE NOT is_identity
        UNION ALL
        -- An identity must go before there can be a default, and a default before its sequence can.
        SELECT CASE WHEN is_identity THEN 1 ELSE 4 END,
            CASE WHEN is_identity THEN tool.for_this_node(format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', tbl, col), tool.find_column(tbl, col))
                WHEN NOT is_shared THEN format('DROP SEQUENCE %s', sequence::regclass)
                -- Or dropping this table would take the sequence from the others.
                ELSE format('ALTER SEQUENCE %s OWNED BY NONE', sequence::regclass)
            END, NULL
        FROM tool.old_sequences(scope.adopted, scope.replaced) WHERE is_owned OR NOT is_shared
        UNION ALL
        SELECT CASE WHEN is_child THEN 3 ELSE 2 END, tool.for_this_node(sql, key), warning
        FROM unnest(scope.new_keys) AS key, tool.new_default_steps(key, scope.layout)
    )
    SELECT statement, note FROM step ORDER BY place, statement COLLATE "C";
$$;

-- Makes again what tool.take_down_steps() drops.
CREATE OR REPLACE FUNCTION tool.put_back_steps(scope record.scope) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    (SELECT statement FROM unnest(scope.views) WITH ORDINALITY AS v (view, place),
        tool.view_sql(view) WITH ORDINALITY AS s (statement, part)
     ORDER BY place, part)
    UNION ALL
    SELECT unnest(create_sql) FROM tool.attachments(scope.narrow, scope.views);
$$;
