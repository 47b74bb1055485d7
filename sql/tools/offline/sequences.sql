-- The sequences that adopted keys leave behind.
--
-- Old code would go on asking such a sequence, and get another row's key from currval(). So it is
-- retired: dropped, which makes open sessions forget it, and made again with a step so large that
-- nextval() always fails. setval(), which fixture loaders send, still works.

-- The columns whose defaults use each of these sequences.
CREATE OR REPLACE FUNCTION tool.sequence_uses(sequences oid[])
    RETURNS TABLE (sequence oid, relation oid, number smallint)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        WITH spelled (adrelid, adnum, source) AS MATERIALIZED (
            -- A name in a function's body leaves no dependency.
            SELECT adrelid, adnum, prosrc FROM pg_depend, LATERAL (SELECT * FROM pg_proc WHERE oid = refobjid OFFSET 0) AS p,
                LATERAL (SELECT * FROM pg_attrdef WHERE oid = objid AND probin IS NULL OFFSET 0) AS d
            WHERE (classid, refclassid) = ('pg_attrdef'::regclass, 'pg_proc'::regclass) AND sequences <> '{}'
            UNION ALL
            -- Nor does nextval('name'::text), as old dumps have it. Function 1079 is that cast to regclass.
            SELECT adrelid, adnum, pg_get_expr(adbin, 0) FROM pg_attrdef
            WHERE adbin::text LIKE '%:funcid 1079 %' AND adbin::text NOT LIKE '%{VAR %' AND sequences <> '{}'
        )
        SELECT sequence, adrelid, adnum FROM unnest(sequences) AS sequence, tool.needing(sequence),
            LATERAL (SELECT * FROM pg_attrdef WHERE oid = objid AND classid = 'pg_attrdef'::regclass OFFSET 0) AS d
        UNION
        SELECT c.oid, adrelid, adnum FROM spelled, tool.words(source) JOIN pg_class c ON lower(relname) = word
        WHERE c.oid = ANY (sequences);
END
$$;

-- The sequences that a column owns, and whether other tables use them.
CREATE OR REPLACE FUNCTION tool.owned_sequences(key record.column)
    RETURNS TABLE (sequence regclass, is_identity boolean, is_shared boolean)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT objid::regclass, deptype = 'i', EXISTS (
        SELECT relation, number FROM tool.sequence_uses(ARRAY[objid]) EXCEPT SELECT * FROM tool.family(key))
    FROM pg_depend JOIN pg_sequence ON (classid, objid) = ('pg_class'::regclass, seqrelid)
    WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, key.relation, key.number);
$$;

-- The sequences, not yet retired, that adopted columns own or that replaced defaults call.
CREATE OR REPLACE FUNCTION tool.old_sequences(
    adopted record.column[], replaced record.column[]
) RETURNS TABLE (sequence oid, tbl regclass, col name, is_identity boolean, is_owned boolean, is_shared boolean)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        WITH link (sequence, relation, number, deptype) AS (
            SELECT objid, relation, number, deptype FROM unnest(adopted), tool.needing(relation)
            WHERE (classid, refobjsubid) = ('pg_class'::regclass, number)
            UNION ALL
            SELECT refobjid, relation, number, 'n' FROM unnest(replaced), tool.default_needs(relation, number)
            WHERE refclassid = 'pg_class'::regclass
        ), old AS MATERIALIZED (
            -- Each goes to its owner, or else to the first column that called it, a parent before its children.
            SELECT DISTINCT ON (sequence) sequence, attrelid, attname, deptype
            FROM link JOIN pg_sequence ON seqrelid = sequence,
                LATERAL (SELECT * FROM pg_attribute WHERE (attrelid, attnum) = (relation, number) OFFSET 0) AS a
            -- setval(..., false) lets a retired one answer once more.
            WHERE CASE WHEN seqincrement = 9223372036854775807 THEN NOT (tool.sequence_state(sequence)).is_called ELSE true END
            ORDER BY sequence, deptype = 'n', attinhcount > 0, attrelid::regclass::text COLLATE "C", attnum
        ), kept AS MATERIALIZED (
            SELECT sequence FROM tool.sequence_uses(ARRAY(SELECT sequence FROM old)) AS other
            WHERE (other.relation, other.number) NOT IN (SELECT relation, number FROM unnest(replaced))
            UNION
            -- Another column owns it, or a domain's default calls it.
            SELECT sequence FROM old WHERE EXISTS (SELECT FROM pg_depend d
                WHERE (classid, objid, refclassid) = ('pg_class'::regclass, sequence, 'pg_class'::regclass) AND old.deptype = 'n'
                UNION ALL
                SELECT FROM pg_depend WHERE (refclassid, refobjid, classid) = ('pg_class'::regclass, sequence, 'pg_type'::regclass))
        )
        SELECT sequence, attrelid::regclass, attname, deptype = 'i', deptype <> 'n', sequence IN (SELECT sequence FROM kept)
        FROM old ORDER BY sequence::regclass::text COLLATE "C";
END
$$;

-- The narrow sequences of columns that are widened and keep their defaults.
CREATE OR REPLACE FUNCTION tool.narrow_sequences(
    narrow record.column[], adopted record.column[]
) RETURNS TABLE (sequence oid, is_identity boolean) LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT objid, deptype = 'i' FROM (SELECT * FROM unnest(narrow) EXCEPT SELECT * FROM unnest(adopted)) AS widened,
            tool.needing(relation)
        WHERE (classid, refobjsubid) = ('pg_class'::regclass, number)
            AND (SELECT seqtypid FROM pg_sequence WHERE seqrelid = objid) <> 'bigint'::regtype
        ORDER BY objid::regclass::text COLLATE "C";
END
$$;

-- The statements that retire a sequence.
CREATE OR REPLACE FUNCTION tool.retirement_sql(sequence regclass, tbl regclass, col name)
    RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    named CONSTANT text := tool.name(sequence);
    old CONSTANT pg_class := (SELECT c FROM pg_class c WHERE oid = sequence);
BEGIN
    RETURN NEXT CASE WHEN EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, sequence, 'i'))
        THEN tool.for_this_node(format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', tbl, col), tool.find_column(tbl, col))
        ELSE format('DROP SEQUENCE %s', named) END;
    -- Citus would start a new one afresh on each worker, where it would answer with a key that exists.
    IF tool.is_citus_table(tbl) THEN
        RETURN;
    END IF;
    RETURN NEXT format('CREATE SEQUENCE %s AS bigint INCREMENT 9223372036854775807', named);
    RETURN NEXT format('ALTER SEQUENCE %s OWNER TO %s', named, old.relowner::regrole);
    -- It keeps its place, so that a revert does not reissue the keys of deleted rows.
    RETURN NEXT format('SELECT setval(%L, %s)', named, greatest((tool.sequence_state(sequence)).last_value, 1));
    -- setval() has given this session a currval().
    RETURN NEXT 'DISCARD SEQUENCES';
    -- PostgreSQL allows this only within a schema, and for the same owner.
    RETURN QUERY SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', named, tbl, col)
        FROM pg_class WHERE (oid, relnamespace, relowner) = (tbl, old.relnamespace, old.relowner);
    RETURN QUERY SELECT tool.relation_rights_sql(sequence);
    RETURN QUERY SELECT tool.label_sql('pg_class'::regclass, sequence);
END
$$;

-- A step of a plan, which makes nextval() and currval() of a key's old sequence fail.
CREATE OR REPLACE FUNCTION tool.retire(sequence regclass, tbl regclass, col name)
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
BEGIN
    PERFORM tool.require_owner(sequence), tool.require_visible(tbl);
    PERFORM tool.execute_all(ARRAY(SELECT latest.retirement_sql(sequence, tbl, col)));
END
$$;
