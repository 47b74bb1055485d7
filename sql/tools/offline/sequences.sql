-- The sequences that adopted keys leave behind.
--
-- Old code would go on asking such a sequence, and get another row's key from currval(). So it is dropped. Releases before
-- 0.4.0 retired it instead, with a step so large that nextval() fails; those are left alone until one answers again.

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

-- Whether a publication is FOR ALL SEQUENCES. Only PostgreSQL 19 and later have that column.
CREATE OR REPLACE FUNCTION tool.publishes_sequences(publication oid) RETURNS boolean
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT to_jsonb(p) @> '{"puballsequences": true}' FROM pg_publication p WHERE oid = publication;
$$;
