-- Values in the user's tables that a copy would spoil. Finding them reads those columns, so it never happens under the locks.

-- The types that show an OID as a name, with the domains and arrays over them.
CREATE OR REPLACE FUNCTION tool.oid_types() RETURNS TABLE (type oid, is_array boolean)
    LANGUAGE sql STABLE @reader@ AS $$
    WITH RECURSIVE found (type, is_array) AS (
        SELECT unnest('{regclass, regtype, regproc, regprocedure}'::regtype[])::oid, false
        UNION
        SELECT oid, typcategory = 'A' FROM found JOIN pg_type ON type IN (typbasetype, typelem) WHERE NOT (is_array AND typelem = type)
    )
    TABLE found;
$$;

-- Fails if a column of such a type holds one of the objects that get a new OID.
CREATE OR REPLACE FUNCTION tool.refuse_stored_oids(scope record.scope) RETURNS void
    LANGUAGE plpgsql STABLE STRICT SET row_security = off @reader@ AS $$
#variable_conflict use_column
DECLARE
    replaced CONSTANT oid[] := ARRAY(
        SELECT object FROM unnest(tool.closure('pg_class', ARRAY(SELECT relation FROM unnest(scope.narrow)))));
    it record;
    holds boolean;
BEGIN
    FOR it IN
        SELECT c.oid::regclass AS tbl, attname, format(CASE WHEN is_array THEN '%I::oid[]' ELSE 'ARRAY[%I::oid]' END, attname) AS oids,
            has_column_privilege(c.oid, attnum, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE')
                AND NOT row_security_active(c.oid) AS is_readable
        FROM tool.oid_types() JOIN pg_attribute ON atttypid = type JOIN pg_class c ON c.oid = attrelid
        WHERE relkind = 'r' AND relpersistence <> 't' AND relnamespace <> 'pg_catalog'::regnamespace AND replaced <> '{}'
    LOOP
        holds := NULL;
        IF it.is_readable THEN
            EXECUTE format('SELECT EXISTS (SELECT FROM ONLY %s WHERE %s && $1)', it.tbl, it.oids) INTO holds USING replaced;
        END IF;
        PERFORM tool.require(NOT holds, '0A000',
            format('cannot %s online: %s.%I %s the OID of something that would be replaced', scope.subject, it.tbl, it.attname,
                CASE WHEN holds THEN 'holds' ELSE 'cannot be read, and may hold' END),
            'Nothing was changed. Take such rows out until the cut-over, as a role that can read them, or use the offline way.');
    END LOOP;
END
$$;

-- Fails if a stored generated column no longer equals its expression, as after a change of a function. The shadow computes it anew.
CREATE OR REPLACE FUNCTION tool.refuse_stale_values(scope record.scope) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off @path@ AS $$
#variable_conflict use_column
DECLARE
    it record;
    is_stale boolean;
BEGIN
    PERFORM tool.lock_together(ARRAY(SELECT DISTINCT part FROM tool.copied_tables(scope.narrow)
        JOIN pg_attribute ON attrelid = part WHERE attgenerated = 's'), 'ACCESS SHARE');
    FOR it IN
        SELECT part::regclass AS tbl, attname, format('(%s)::%s', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod)) AS fresh,
            -- PostgreSQL computes it only if an UPDATE names a column that it reads.
            (SELECT min(read.attname) FROM tool.default_needs(part, a.attnum)
             JOIN pg_attribute read ON (read.attrelid, read.attnum) = (refobjid, refobjsubid) WHERE read.attgenerated = '') AS source
        FROM tool.copied_tables(scope.narrow) JOIN pg_attribute a ON attrelid = part JOIN pg_attrdef ON (adrelid, adnum) = (part, attnum)
        WHERE is_leaf AND attgenerated = 's'
    LOOP
        -- This operator compares bytes, so the type needs no equality.
        EXECUTE format('SELECT EXISTS (SELECT FROM ONLY %s WHERE ROW(%I)::record *<> ROW(%s)::record)', it.tbl, it.attname, it.fresh)
        INTO is_stale;
        PERFORM tool.require(NOT is_stale, '0A000',
            format('cannot %s online: the copy would change values of the generated column %s.%I', scope.subject, it.tbl, it.attname),
            format('Nothing was changed. Use the offline way, or to compute them anew, run: UPDATE %s SET %2$I = %2$I;',
                it.tbl, coalesce(it.source, it.attname)));
    END LOOP;
END
$$;
