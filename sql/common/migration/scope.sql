-- Migration, part 1: what adopting a key touches, and what must be refused.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_key(tbl regclass, col name) RETURNS @extschema@._snowflake_column
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key pg_attribute;
BEGIN
    PERFORM @extschema@._snowflake_require(EXISTS (SELECT FROM pg_class WHERE oid = tbl AND relkind IN ('r', 'p')),
        '22023'::text, format('%s is not a table', coalesce(tbl::text, 'null')), 'Name the table that holds the key.'::text);
    PERFORM @extschema@._snowflake_require_owner(tbl::oid);
    -- The exact name first; then the name as SQL would read it, so that ' ID ' and '"Id"' work too.
    SELECT * INTO key FROM pg_attribute
    WHERE attrelid = tbl AND attnum > 0 AND NOT attisdropped
        AND (attname = col OR quote_ident(attname) IN (btrim(col, E' \t\r\n'), lower(btrim(col, E' \t\r\n'))))
    ORDER BY attname = col DESC LIMIT 1;
    PERFORM @extschema@._snowflake_require(FOUND, '42703'::text, format('column "%s" of %s does not exist', col, tbl),
        (SELECT format('Its columns are %s.', string_agg(quote_ident(attname), ', ' ORDER BY attnum))
         FROM pg_attribute WHERE attrelid = tbl AND attnum > 0 AND NOT attisdropped));
    PERFORM @extschema@._snowflake_require(
        @extschema@._snowflake_base_type(key.atttypid)::text IN ('smallint', 'integer', 'bigint') AND key.attgenerated = '',
        '22023'::text, format('%s.%I is not a plain integer column', tbl, key.attname),
        'Name a smallint, integer or bigint column that is not generated from others.'::text);
    PERFORM @extschema@._snowflake_require(key.attinhcount = 0, '22023'::text,
        format('%s.%I is inherited', tbl, key.attname),
        (SELECT format('Name its parent, %s.', min(inhparent::regclass::text)) FROM pg_inherits WHERE inhrelid = tbl));
    RETURN (key.attrelid, key.attnum);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_key(regclass, name) IS 'internal: checks a key column and finds it';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_family(key @extschema@._snowflake_column)
    RETURNS SETOF @extschema@._snowflake_column LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family AS (
        SELECT attrelid, attnum, attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number)
        UNION
        SELECT a.attrelid, a.attnum, a.attname FROM family f JOIN pg_inherits ON inhparent = f.attrelid
        JOIN pg_attribute a ON (a.attrelid, a.attname) = (inhrelid, f.attname)
    )
    SELECT attrelid, attnum FROM family;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_family(@extschema@._snowflake_column)
    IS 'internal: a column, and the same column in every partition and child';

-- Parents count too: a column that only one partition's foreign key names is altered in all of them.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_linked(key @extschema@._snowflake_column)
    RETURNS SETOF @extschema@._snowflake_column LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE linked (relation, number) AS (
        SELECT key.relation, key.number
        UNION
        SELECT next.* FROM linked l JOIN pg_attribute a ON (a.attrelid, a.attnum) = (l.relation, l.number), LATERAL (
            SELECT conrelid, referencing FROM pg_constraint, unnest(confkey, conkey) AS pair (referenced, referencing)
            WHERE contype = 'f' AND (confrelid, referenced) = (l.relation, l.number)
            UNION ALL
            SELECT attrelid, attnum FROM pg_inherits JOIN pg_attribute kin ON (attrelid, kin.attname) = (inhrelid, a.attname)
            WHERE inhparent = l.relation
            UNION ALL
            SELECT attrelid, attnum FROM pg_inherits JOIN pg_attribute kin ON (attrelid, kin.attname) = (inhparent, a.attname)
            WHERE inhrelid = l.relation
        ) AS next
    )
    SELECT * FROM linked;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_linked(@extschema@._snowflake_column)
    IS 'internal: every column that must hold a key''s values';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_views_on(columns @extschema@._snowflake_column[])
    RETURNS oid[] LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE reads AS (
        SELECT ev_class AS view, refobjid, refobjsubid FROM pg_rewrite r
        JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, r.oid, 'pg_class'::regclass)
        WHERE rulename = '_RETURN' AND refobjid <> ev_class
    ), found (view, depth) AS (
        SELECT view, 1 FROM reads JOIN unnest(columns) ON (refobjid, refobjsubid) = (relation, number)
        UNION
        -- CREATE OR REPLACE can tie views into a circle, hence the limit.
        SELECT reads.view, depth + 1 FROM found JOIN reads ON refobjid = found.view WHERE depth < 500
    )
    SELECT ARRAY(SELECT view FROM found GROUP BY view ORDER BY max(depth), view);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_views_on(@extschema@._snowflake_column[])
    IS 'internal: the views that read these columns, directly or not, in an order to create them in';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_dependents(columns @extschema@._snowflake_column[], views oid[])
    RETURNS SETOF pg_depend LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT d.* FROM unnest(columns) JOIN pg_depend d
        ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, relation, number)
    UNION
    SELECT d.* FROM pg_depend d WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (views)
    UNION
    SELECT d.* FROM pg_type t JOIN pg_depend d ON refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, t.typarray)
    WHERE t.typrelid = ANY (views);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_dependents(@extschema@._snowflake_column[], oid[])
    IS 'internal: whatever depends on columns that are widened, or on views that are rebuilt';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_obstacles(columns @extschema@._snowflake_column[], views oid[])
    RETURNS SETOF text LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s depends on %s', pg_describe_object(classid, objid, objsubid),
        pg_describe_object(refclassid, refobjid, refobjsubid))
    FROM @extschema@._snowflake_dependents(columns, views)
    WHERE NOT CASE classid::regclass::text
        -- We rebuild the first three, and ALTER TABLE the others.
        WHEN 'pg_rewrite' THEN true
        WHEN 'pg_trigger' THEN true
        WHEN 'pg_policy' THEN true
        WHEN 'pg_statistic_ext' THEN true
        WHEN 'pg_constraint' THEN refobjsubid > 0 OR deptype = 'a'
        WHEN 'pg_type' THEN deptype = 'i'
        WHEN 'pg_class' THEN objid = ANY (views)
            OR (SELECT relkind FROM pg_class WHERE oid = objid) IN ('i', 'I', 'S', 't')
        WHEN 'pg_attrdef' THEN EXISTS (SELECT FROM pg_attrdef WHERE oid = objid
            AND (adrelid = ANY (views) OR (adrelid, adnum) = (refobjid, refobjsubid)))
        ELSE false
    END
    UNION
    SELECT format('%s.%I %s', attrelid::regclass, attname, reason)
    FROM unnest(columns) JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    JOIN pg_class c ON c.oid = attrelid, LATERAL (VALUES
        (atttypid NOT IN ('smallint'::regtype, 'integer'::regtype), format('has the domain type %s', atttypid::regtype)),
        (reloftype <> 0, 'belongs to a typed table'),
        (relkind = 'f', 'belongs to a foreign table'),
        (attinhcount > 1, 'is inherited from several parents'),
        (EXISTS (SELECT FROM pg_depend WHERE (classid, objid, objsubid, refobjid, deptype)
            = ('pg_class'::regclass, relation, number, relation, 'i')), 'is part of the partition key')
    ) AS problem (applies, reason)
    WHERE applies
    UNION
    SELECT format('%s.%I stores rows of %s', attrelid::regclass, attname, t.typrelid::regclass)
    FROM unnest(columns) JOIN pg_type t ON t.typrelid = relation
    JOIN pg_attribute ON atttypid IN (t.oid, t.typarray) AND NOT attisdropped
    JOIN pg_class c ON c.oid = attrelid AND relkind IN ('r', 'p', 'm') AND c.oid <> ALL (views)
    UNION
    SELECT format('view %s belongs to %s', objid::regclass, pg_describe_object(refclassid, refobjid, 0))
    FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = ANY (views) AND deptype = 'e'
    UNION
    SELECT format('view %s is a temporary one of another session', oid::regclass)
    FROM pg_class WHERE oid = ANY (views) AND pg_is_other_temp_schema(relnamespace);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_obstacles(@extschema@._snowflake_column[], oid[])
    IS 'internal: what stands in the way of widening, and cannot be rebuilt';
