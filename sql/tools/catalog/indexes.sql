-- What ALTER COLUMN TYPE forgets about the indexes, constraints and statistics that it makes again.
--
-- It keeps most of a table's own. A partition's are made anew from its parent's, as if just created.

-- The indexes that hold or mention these columns.
CREATE OR REPLACE FUNCTION tool.indexes_on(columns record.column[])
    RETURNS SETOF oid LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT DISTINCT indexrelid FROM unnest(columns), LATERAL (SELECT * FROM pg_index WHERE indrelid = relation OFFSET 0) AS i
        -- The columns of an expression or a predicate show only in pg_depend.
        WHERE number = ANY (indkey) OR (SELECT count(*) > 0 FROM pg_depend
            WHERE (classid, objid) = ('pg_class'::regclass, indexrelid) AND (refobjid, refobjsubid) = (relation, number));
END
$$;

-- Statements for the statistics targets of an index's expressions.
CREATE OR REPLACE FUNCTION tool.index_statistics_sql(index oid) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', index::regclass, attnum, attstattarget)
    FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 ORDER BY attnum;
$$;

-- Statements for an index's comment, and for what its table uses it as.
CREATE OR REPLACE FUNCTION tool.index_marks_sql(index oid) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('ALTER TABLE %s %s %I', indrelid::regclass, mark, relname)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid,
        LATERAL (VALUES (indisclustered, 'CLUSTER ON'), (indisreplident, 'REPLICA IDENTITY USING INDEX')) AS marks (is_set, mark)
    WHERE indexrelid = index AND is_set
    UNION ALL
    SELECT tool.label_sql('pg_class'::regclass, index);
$$;

-- Statements for the owner and the target of a statistics object.
CREATE OR REPLACE FUNCTION tool.statistics_sql(statistics oid) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('ALTER STATISTICS %s.%I %s', stxnamespace::regnamespace, stxname, setting)
    FROM pg_statistic_ext,
        unnest(ARRAY['OWNER TO ' || stxowner::regrole, 'SET STATISTICS ' || nullif(stxstattarget, -1)]) AS setting
    WHERE oid = statistics AND setting IS NOT NULL;
$$;

-- The statements of tool.name_indexes().
CREATE OR REPLACE FUNCTION tool.index_names_sql(root regclass, tables regclass[], names name[])
    RETURNS SETOF text LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH misnamed AS MATERIALIZED (
        SELECT relid::oid AS index, relnamespace::regnamespace AS schema, wanted
        FROM pg_partition_tree(root) JOIN pg_index ON indexrelid = relid JOIN pg_class c ON c.oid = relid
        JOIN unnest(tables, names) AS old (tbl, wanted) ON tbl = indrelid
        WHERE relname <> wanted
    ), moved AS (
        -- A name may have gone to another new index, whose own turn comes later.
        SELECT index FROM misnamed
        UNION
        SELECT indexrelid FROM misnamed JOIN pg_class c ON (relname, relnamespace) = (wanted, schema)
        JOIN pg_index ON indexrelid = c.oid WHERE relispartition
    )
    SELECT format('ALTER INDEX %s RENAME TO snowflake_id_%s', index::regclass, index)
    FROM moved JOIN pg_class c ON c.oid = index WHERE relname <> 'snowflake_id_' || index
    UNION ALL
    SELECT format('ALTER INDEX %s.snowflake_id_%s RENAME TO %I', schema, index, wanted) FROM misnamed;
$$;

-- A step of a plan, which gives the partitions of an index their old names.
CREATE OR REPLACE FUNCTION tool.name_indexes(root regclass, tables regclass[], names name[])
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
BEGIN
    PERFORM tool.require_owner(root);
    PERFORM tool.execute_all(ARRAY(SELECT latest.index_names_sql(root, tables, names)));
END
$$;

-- Statements that put back what a change of these columns' type loses.
CREATE OR REPLACE FUNCTION tool.forgotten_sql(narrow record.column[])
    RETURNS SETOF text LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH RECURSIVE rebuilt AS MATERIALIZED (
        SELECT c.*, c.oid::regclass::text COLLATE "C" AS named, pg_partition_root(c.oid) AS root,
            (SELECT indrelid FROM pg_index WHERE indexrelid = index) AS tbl
        FROM tool.indexes_on(narrow) AS index, LATERAL (SELECT * FROM pg_class WHERE oid = index OFFSET 0) AS c
    ), dependent AS MATERIALIZED (
        SELECT DISTINCT classid, objid FROM tool.dependents(narrow, '{}')
    ), inherited (oid, conrelid, conname, contype, root_name, parent) AS (
        -- Climb to the constraint whose name the new one will get.
        SELECT c.oid, conrelid, conname, contype, conname, conparentid
        FROM dependent, LATERAL (SELECT * FROM pg_constraint WHERE oid = objid OFFSET 0) AS c
        WHERE classid = 'pg_constraint'::regclass AND (coninhcount > 0 OR conparentid <> 0)
        UNION ALL
        SELECT i.oid, i.conrelid, i.conname, i.contype, up.conname, up.conparentid
        FROM inherited i, LATERAL (SELECT * FROM pg_constraint WHERE oid = parent OFFSET 0) AS up
        -- The others stand for the partitions of a referenced table, and are internal.
        WHERE up.conrelid <> i.conrelid
    )
    SELECT statement FROM (
        SELECT 1, format('SELECT %s(%L::regclass, %L::regclass[], %L::name[])', 'tool.name_indexes', root,
            array_agg(tbl::regclass ORDER BY named), array_agg(relname ORDER BY named))
        FROM rebuilt WHERE relispartition GROUP BY root
        UNION ALL
        SELECT 2, format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', conrelid::regclass, root_name, conname)
        FROM inherited WHERE parent = 0 AND contype = 'f' AND conname <> root_name
        UNION ALL
        SELECT 3, tool.label_sql('pg_constraint'::regclass, oid) FROM inherited WHERE parent = 0
        UNION ALL
        SELECT 3, tool.index_marks_sql(oid) FROM rebuilt WHERE relispartition
        UNION ALL
        -- PostgreSQL 15 gives them their parent's comment.
        SELECT 3, format('COMMENT ON INDEX %s IS NULL', named) FROM rebuilt
        WHERE obj_description(oid, 'pg_class') IS NULL AND obj_description(root, 'pg_class') IS NOT NULL
        UNION ALL
        SELECT place, format('ALTER INDEX %s %s', named, setting)
        FROM rebuilt part, LATERAL (SELECT * FROM pg_class WHERE oid = part.root OFFSET 0) AS top, LATERAL (VALUES
            (4, (SELECT 'RESET (' || string_agg(option_name, ', ') || ')' FROM pg_options_to_table(top.reloptions)
                 WHERE part.reloptions IS DISTINCT FROM top.reloptions AND part.relkind = 'i')),
            (5, (SELECT 'SET (' || tool.options_sql(part.reloptions) || ')'
                 WHERE part.reloptions IS DISTINCT FROM top.reloptions AND part.relkind = 'i')),
            (5, (SELECT format('SET TABLESPACE %I', spcname) FROM pg_tablespace t, pg_database WHERE datname = current_database()
                 AND t.oid = coalesce(nullif(part.reltablespace, 0), dattablespace) AND part.reltablespace <> top.reltablespace))
        ) AS settings (place, setting)
        WHERE setting IS NOT NULL
        UNION ALL
        SELECT CASE WHEN relispartition THEN 7 ELSE 6 END, tool.index_statistics_sql(oid) FROM rebuilt
        UNION ALL
        SELECT 8, tool.statistics_sql(objid) FROM dependent WHERE classid = 'pg_statistic_ext'::regclass
    ) AS statements (place, statement) ORDER BY place, statement COLLATE "C";
$$;
