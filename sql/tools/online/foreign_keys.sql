-- Foreign keys come back NOT VALID at the cut-over, and are validated afterwards. They are enforced all the while.
--
-- Before PostgreSQL 18 a partitioned table takes no such key. So each leaf gets its own, and once all are
-- valid, the parents get theirs, which adopt them with no scan. Meanwhile the comment of the leaf's key
-- holds what is left to do: its own comment, and the names and comments of the keys above it.
-- A partition that is added meanwhile would have no such key, so a check on the parent keeps rows out of it.

-- The start of such a comment. Stored comments depend on it: never change it.
CREATE OR REPLACE FUNCTION tool.validation_mark() RETURNS text LANGUAGE sql IMMUTABLE
    RETURN 'snowflake_id has yet to validate this: ';

-- The name of that check, which a writer will read in the error.
CREATE OR REPLACE FUNCTION tool.partition_guard() RETURNS name LANGUAGE sql IMMUTABLE
    RETURN '~snowflake: first finish the online migration';

-- The foreign keys among these constraints. PostgreSQL makes the others itself, for the partitions of a referenced table.
CREATE OR REPLACE FUNCTION tool.foreign_keys(constraints oid[])
    RETURNS TABLE (key oid, relation oid, name name, parent oid, is_valid boolean, is_on_leaf boolean)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT c.oid, conrelid, conname, conparentid, convalidated, (SELECT relkind = 'r' FROM pg_class WHERE oid = conrelid)
        FROM pg_constraint c WHERE oid = ANY (constraints) AND contype = 'f'
            AND conrelid IS DISTINCT FROM (SELECT conrelid FROM pg_constraint WHERE oid = c.conparentid);
END
$$;

-- The statements that make these foreign keys again. Their actions fire in the order of their age, so that is kept.
CREATE OR REPLACE FUNCTION tool.foreign_key_sql(constraints oid[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    it record;
    parents jsonb;
    postponed oid[] := '{}';
    above oid[];
BEGIN
    FOR it IN SELECT * FROM tool.foreign_keys(constraints)
        ORDER BY NOT is_on_leaf, CASE WHEN NOT is_on_leaf THEN -tool.depth(relation) END, key LOOP
        CONTINUE WHEN it.key = ANY (postponed);
        RETURN NEXT format('ALTER TABLE %s ADD CONSTRAINT %I %s %s', it.relation::regclass, it.name, pg_get_constraintdef(it.key),
            CASE WHEN it.is_valid AND it.is_on_leaf THEN 'NOT VALID' END);
        IF it.is_valid AND it.is_on_leaf THEN
            WITH RECURSIVE chain AS (
                SELECT oid, conname, conparentid FROM pg_constraint WHERE oid = it.parent AND convalidated
                UNION ALL
                SELECT up.oid, up.conname, up.conparentid FROM chain JOIN pg_constraint up ON up.oid = chain.conparentid WHERE convalidated
            )
            SELECT array_agg(oid), jsonb_agg(jsonb_build_object('name', conname, 'comment', obj_description(oid, 'pg_constraint')))
            INTO above, parents FROM chain;
            postponed := ARRAY(SELECT DISTINCT unnest(postponed || above));
            RETURN NEXT format('COMMENT ON CONSTRAINT %I ON %s IS %L', it.name, it.relation::regclass, tool.validation_mark()
                || jsonb_build_object('comment', obj_description(it.key, 'pg_constraint'), 'parents', coalesce(parents, '[]')));
        ELSE
            RETURN QUERY SELECT tool.label_sql('pg_constraint'::regclass, it.key);
        END IF;
    END LOOP;
    -- As the check names the partitions, none of them can be dropped with the notes that it holds.
    RETURN QUERY
        SELECT format('ALTER TABLE %s ADD CONSTRAINT %I CHECK (tableoid IN (%s)) NOT VALID', top::regclass, tool.partition_guard(),
            (SELECT string_agg(format('%L::regclass', part::regclass), ', ') FROM tool.partition_tree(top) AS part))
        FROM (SELECT DISTINCT conrelid FROM pg_constraint WHERE oid = ANY (postponed)) AS unguarded (top)
        WHERE NOT EXISTS (
            SELECT FROM pg_partition_ancestors(top) JOIN pg_constraint ON conrelid = relid
            WHERE oid = ANY (postponed) AND relid <> top OR conname = tool.partition_guard());
END
$$;

-- The foreign keys that a cut-over has marked.
CREATE OR REPLACE FUNCTION tool.marked_foreign_keys()
    RETURNS TABLE (key oid, relation oid, referenced oid, name name, is_valid boolean, notes text)
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT c.oid, conrelid, confrelid, conname, convalidated, substr(description, length(tool.validation_mark()) + 1)
    FROM pg_description JOIN pg_constraint c ON (classoid, objoid) = ('pg_constraint'::regclass, c.oid)
    WHERE contype = 'f' AND starts_with(description, tool.validation_mark());
$$;

-- What is left to do for the caller's marked keys from or to these tables, in order, and what each must lock.
CREATE OR REPLACE FUNCTION tool.foreign_key_work(tables oid[]) RETURNS TABLE (sql text, locked oid[])
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH marked AS MATERIALIZED (
        SELECT k.* FROM tool.marked_foreign_keys() k JOIN pg_class c ON c.oid = relation
        WHERE (relation = ANY (tables) OR referenced = ANY (tables)) AND pg_has_role(relowner, 'USAGE')
    ), missing AS (
        SELECT DISTINCT ON (ancestor, parent ->> 'name') ancestor, parent, key, referenced
        FROM marked, jsonb_array_elements(notes::jsonb -> 'parents') WITH ORDINALITY AS parents (parent, level),
            pg_partition_ancestors(relation) WITH ORDINALITY AS ancestors (ancestor, place)
        WHERE place = level + 1 AND NOT EXISTS (SELECT FROM pg_constraint WHERE (conrelid, conname) = (ancestor, (parent ->> 'name')::name))
    ), work (stage, depth, sql, locked) AS (
        SELECT 1, 0, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation::regclass, name), '{}'::oid[] FROM marked WHERE NOT is_valid
        UNION
        -- Someone may have replaced the comment.
        SELECT 1, 0, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', conrelid::regclass, conname), '{}'
        FROM tool.all_shadows() JOIN pg_constraint ON oid = ANY (unproved) AND successor IN (conrelid, confrelid)
        WHERE successor = ANY (tables) AND pg_has_role(owner, 'USAGE') AND NOT convalidated
        UNION ALL
        SELECT 2, tool.depth(ancestor), format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
                ancestor, parent ->> 'name', pg_get_constraintdef(key), parent ->> 'comment'),
            ARRAY(SELECT tool.partition_tree(referenced) UNION SELECT tool.partition_tree(ancestor) ORDER BY 1)
        FROM missing WHERE NOT EXISTS (SELECT FROM marked WHERE NOT is_valid)
        UNION ALL
        SELECT DISTINCT 3, 0, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
            ARRAY(SELECT tool.partition_tree(conrelid))
        FROM marked, pg_partition_ancestors(relation) JOIN pg_constraint ON conrelid = relid
        WHERE conname = tool.partition_guard() AND conislocal
        UNION ALL
        SELECT 4, 0, format('COMMENT ON CONSTRAINT %I ON %s IS %L', name, relation::regclass, notes::jsonb ->> 'comment'), '{}' FROM marked
    )
    SELECT sql, locked FROM work ORDER BY stage, depth DESC, sql COLLATE "C";
$$;
