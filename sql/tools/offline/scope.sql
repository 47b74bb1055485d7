-- What a migration touches.
--
-- OFFSET 0 makes a subquery an index probe for each row. Left to itself, the planner may join on a
-- column's name first, which takes quadratic time when a thousand partitions share that name.

-- All that a request touches. This takes no lock.
CREATE OR REPLACE FUNCTION tool.scope_of(request record.request) RETURNS record.scope
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    scope record.scope;
BEGIN
    scope.keys := ARRAY(SELECT tool.integer_column(tbl, col, NOT request.adopts) FROM unnest(request.keys));
    scope.layout := request.layout;
    scope.subject := CASE WHEN request.adopts THEN 'adopt ' ELSE 'widen ' END || CASE cardinality(request.keys)
        WHEN 1 THEN format('%s.%I', request.keys[1].tbl, request.keys[1].col) ELSE cardinality(request.keys) || ' keys' END;
    scope.new_keys := ARRAY(
        SELECT key FROM unnest(scope.keys) AS key
        WHERE request.adopts AND EXISTS (SELECT FROM tool.family(key) AS member WHERE NOT tool.issues(member, request.layout)));
    scope.replaced := ARRAY(SELECT DISTINCT member FROM unnest(scope.new_keys) AS key, tool.family(key) AS member ORDER BY 1);
    scope.adopted := ARRAY(
        SELECT DISTINCT member FROM unnest(scope.keys) AS key, tool.family(key) AS member WHERE request.adopts ORDER BY 1);
    scope.linked := ARRAY(SELECT DISTINCT c FROM unnest(scope.keys) AS key, tool.linked(key) AS c ORDER BY 1);
    scope.narrow := tool.narrow(scope.linked);
    scope.views := tool.views_on(scope.narrow);
    scope.relations := tool.lock_order(scope);
    RETURN scope;
END
$$;

-- All that the steps lock, in the order in which a query would: views from the top, then tables, then sequences.
CREATE OR REPLACE FUNCTION tool.lock_order(scope record.scope) RETURNS oid[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN (
        WITH ranked (touched, rank) AS (
            SELECT view, -place FROM unnest(scope.views) WITH ORDINALITY AS v (view, place)
            UNION ALL
            SELECT relation, 1 FROM unnest(scope.narrow)
            UNION ALL
            -- PostgreSQL makes a foreign key again if either end is widened.
            SELECT unnest(CASE classid::regclass::text
                WHEN 'pg_constraint' THEN (SELECT ARRAY[conrelid, confrelid] FROM pg_constraint WHERE oid = objid)
                WHEN 'pg_policy' THEN ARRAY(SELECT polrelid FROM pg_policy WHERE oid = objid)
                WHEN 'pg_rewrite' THEN ARRAY(SELECT ev_class FROM pg_rewrite WHERE oid = objid AND rulename <> '_RETURN')
                WHEN 'pg_trigger' THEN ARRAY(SELECT tgrelid FROM pg_trigger WHERE oid = objid)
            END), 1
            FROM tool.dependents(scope.narrow, scope.views)
            UNION ALL
            SELECT relation, 2 FROM unnest(scope.replaced)
            UNION ALL
            SELECT sequence, 3 FROM tool.old_sequences(scope.adopted, scope.replaced)
            UNION ALL
            SELECT sequence, 3 FROM tool.narrow_sequences(scope.narrow, scope.adopted)
        )
        SELECT ARRAY(SELECT touched FROM ranked WHERE touched <> 0 GROUP BY touched
            ORDER BY CASE WHEN min(rank) < 0 THEN min(rank) ELSE max(rank) END, touched));
END
$$;

-- Finds an integer column that the caller may alter.
CREATE OR REPLACE FUNCTION tool.integer_column(tbl regclass, col name, may_be_array boolean)
    RETURNS record.column LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
DECLARE
    found_at record.column;
    key pg_attribute;
BEGIN
    PERFORM tool.require_visible(tbl);
    PERFORM tool.require(EXISTS (SELECT FROM pg_class WHERE oid = tbl AND relkind IN ('r', 'p')),
        '22023', format('%s is not a table', coalesce(tbl::text, 'null')), 'Name the table that holds the key.');
    PERFORM tool.require_owner(tbl);
    found_at := tool.find_column(tbl, col);
    SELECT * INTO key FROM pg_attribute WHERE (attrelid, attnum) = (found_at.relation, found_at.number);
    PERFORM tool.require(
        rtrim(tool.base_type(key.atttypid)::text, CASE WHEN may_be_array THEN '[]' ELSE '' END)
            IN ('smallint', 'integer', 'bigint') AND key.attgenerated = '',
        '22023', format('%s.%I is not a plain integer column', tbl, key.attname),
        'Name a smallint, integer or bigint column that is not generated from others.');
    PERFORM tool.require(key.attinhcount = 0, '22023', format('%s.%I is inherited', tbl, key.attname),
        (SELECT format('Name its parent, %s.', min(inhparent::regclass::text)) FROM pg_inherits WHERE inhrelid = tbl));
    RETURN found_at;
END
$$;

-- A column, and the same column in every partition and child.
CREATE OR REPLACE FUNCTION tool.family(key record.column)
    RETURNS SETOF record.column LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        WITH RECURSIVE family AS (
            SELECT attrelid, attnum, attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number)
            UNION
            SELECT child.* FROM family f, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = f.attrelid OFFSET 0) AS i,
                LATERAL (
                SELECT attrelid, attnum, attname FROM pg_attribute WHERE (attrelid, attname) = (inhrelid, f.attname) OFFSET 0
            ) AS child
        )
        SELECT attrelid, attnum FROM family;
END
$$;

-- Every column that must hold a key's values.
-- Parents count too: a column that only one partition's foreign key names is altered in all of them.
CREATE OR REPLACE FUNCTION tool.linked(key record.column)
    RETURNS SETOF record.column
    LANGUAGE plpgsql STABLE STRICT SET enable_seqscan = off @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        WITH RECURSIVE linked (relation, number) AS (
            SELECT key.relation, key.number
            UNION
            SELECT next.* FROM linked l, LATERAL (
                -- pg_constraint has no index on the referenced table, but pg_depend has.
                SELECT conrelid, referencing FROM tool.needing(l.relation),
                    LATERAL (SELECT * FROM pg_constraint WHERE oid = objid OFFSET 0) AS c,
                    unnest(confkey, conkey) AS pair (referenced, referencing)
                WHERE (classid, refobjsubid) = ('pg_constraint'::regclass, l.number)
                    AND (contype, confrelid, referenced) = ('f', l.relation, l.number)
                UNION ALL
                SELECT kin, (SELECT attnum FROM pg_attribute WHERE attrelid = kin AND attname =
                    (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (l.relation, l.number)))
                FROM (
                    SELECT inhrelid FROM pg_inherits WHERE inhparent = l.relation
                    UNION ALL
                    SELECT inhparent FROM pg_inherits WHERE inhrelid = l.relation
                ) AS relatives (kin)
                OFFSET 0
            ) AS next (relation, number)
            WHERE next.number IS NOT NULL
        )
        SELECT * FROM linked;
END
$$;

-- Those of these columns that are not yet bigint.
CREATE OR REPLACE FUNCTION tool.narrow(columns record.column[]) RETURNS record.column[]
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT ARRAY(
        SELECT c FROM unnest(columns) AS c,
            tool.base_type((SELECT atttypid FROM pg_attribute WHERE (attrelid, attnum) = (c.relation, c.number))) AS type
        WHERE rtrim(type::text, '[]') IN ('smallint', 'integer') ORDER BY 1);
$$;

-- The views that read these columns, directly or not, in an order to create them in.
CREATE OR REPLACE FUNCTION tool.views_on(columns record.column[])
    RETURNS oid[] LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH RECURSIVE found (relation, number, depth) AS (
        SELECT relation, number, 0 FROM unnest(columns)
        UNION
        SELECT reader, NULL, depth + 1 FROM found, LATERAL (
            SELECT (SELECT ev_class FROM pg_rewrite r WHERE r.oid = objid AND rulename = '_RETURN')
            FROM tool.needing(relation)
            WHERE classid = 'pg_rewrite'::regclass AND (depth > 0 OR refobjsubid = number)
        ) AS readers (reader)
        -- CREATE OR REPLACE can tie views into a circle, hence the limit.
        WHERE reader <> relation AND depth < 500
    )
    SELECT ARRAY(SELECT relation FROM found WHERE depth > 0 GROUP BY relation
        ORDER BY max(depth), relation::regclass::text COLLATE "C");
$$;

-- Whatever depends on columns that are widened, or on views that are rebuilt.
CREATE OR REPLACE FUNCTION tool.dependents(columns record.column[], views oid[])
    RETURNS SETOF pg_depend LANGUAGE plpgsql STABLE STRICT SET enable_seqscan = off @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT d.* FROM unnest(columns), LATERAL (
            SELECT * FROM pg_depend WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, relation, number) OFFSET 0) AS d
        UNION
        SELECT d.* FROM pg_depend d WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (views)
        UNION
        SELECT d.* FROM pg_class c JOIN pg_type t ON t.oid = reltype
        JOIN pg_depend d ON refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, t.typarray)
        WHERE c.oid = ANY (views);
END
$$;
