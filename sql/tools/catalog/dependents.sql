-- What hangs on the tables that are replaced, and must therefore be made again.

-- These objects and all that depend on them, in an order to create them in.
CREATE OR REPLACE FUNCTION tool.closure(catalog regclass, objects oid[]) RETURNS record.object[]
    LANGUAGE plpgsql STABLE STRICT SET enable_seqscan = off @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE found (class, object, depth) AS (
            SELECT catalog, unnest(objects), 0
            UNION
            -- A view depends on things through its rule _RETURN.
            SELECT CASE WHEN view IS NULL THEN classid ELSE 'pg_class'::regclass END::regclass, coalesce(view, objid), depth + 1
            FROM found, LATERAL (
                SELECT classid, objid, CASE WHEN classid = 'pg_rewrite'::regclass
                    THEN (SELECT ev_class FROM pg_rewrite WHERE oid = objid AND rulename = '_RETURN') END AS view
                FROM pg_depend WHERE (refclassid, refobjid) = (class, object)
                    -- A sequence that a column merely owns outlives its table.
                    AND NOT ((classid, deptype) = ('pg_class'::regclass, 'a')
                        AND (SELECT true FROM pg_sequence WHERE seqrelid = objid) IS TRUE)
                OFFSET 0) AS dependent
            -- CREATE OR REPLACE can tie views into a circle, hence the limit.
            WHERE coalesce(view, objid) <> object AND depth < 500
        )
        SELECT (class, object)::record.object FROM found GROUP BY class, object ORDER BY max(depth), object);
END
$$;

-- The views and functions among these objects, in their order, as DROP names them.
CREATE OR REPLACE FUNCTION tool.free_standing(objects record.object[])
    RETURNS TABLE (catalog regclass, object oid, named text, owner oid, place bigint)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT o.catalog, o.object, upper(it.type) || ' ' || it.identity,
            coalesce((SELECT relowner FROM pg_class WHERE (tableoid, oid) = (o.catalog, o.object)),
                (SELECT proowner FROM pg_proc WHERE oid = o.object)), ordinality
        FROM unnest(objects) WITH ORDINALITY o, pg_identify_object(o.catalog, o.object, 0) AS it
        WHERE o.catalog IN ('pg_class'::regclass, 'pg_proc'::regclass) AND it.type IN ('view', 'materialized view', 'function', 'procedure')
        ORDER BY ordinality;
END
$$;

-- The objects of one catalog among these.
CREATE OR REPLACE FUNCTION tool.among(objects record.object[], wanted regclass) RETURNS oid[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN ARRAY(SELECT object FROM unnest(objects) WHERE catalog = wanted);
END
$$;

-- The sequences that the columns of these tables own.
CREATE OR REPLACE FUNCTION tool.sequences_of(tables oid[]) RETURNS TABLE (sequence oid, tbl regclass, col name, is_identity boolean)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT objid, refobjid::regclass,
            (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (refobjid, refobjsubid)), deptype = 'i'
        FROM pg_depend JOIN pg_sequence ON (classid, objid) = ('pg_class'::regclass, seqrelid)
        WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (tables) ORDER BY objid;
END
$$;

-- The relations that are altered when these objects are made again.
CREATE OR REPLACE FUNCTION tool.hosts(objects record.object[]) RETURNS SETOF oid
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT oid FROM pg_class WHERE oid = ANY (tool.among(objects, 'pg_class')) AND relkind IN ('r', 'p', 'v', 'm')
        UNION SELECT conrelid FROM pg_constraint WHERE oid = ANY (tool.among(objects, 'pg_constraint'))
        UNION SELECT polrelid FROM pg_policy WHERE oid = ANY (tool.among(objects, 'pg_policy'))
        UNION SELECT ev_class FROM pg_rewrite WHERE oid = ANY (tool.among(objects, 'pg_rewrite'))
        UNION SELECT tgrelid FROM pg_trigger WHERE oid = ANY (tool.among(objects, 'pg_trigger')) AND NOT tgisinternal;
END
$$;
