-- A query on a partition goes by that partition's own rights and policies, and not by its table's.

-- The statement that gives a partition the row security of the tables above it, if it has less. With no policy, it shows no row.
CREATE OR REPLACE FUNCTION tool.row_security_sql(part regclass) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT ROWS 1 @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY%s', part, CASE WHEN is_forced THEN ', FORCE ROW LEVEL SECURITY' END)
        FROM pg_class own, (
            SELECT bool_or(relforcerowsecurity) FROM pg_partition_ancestors(part) JOIN pg_class ON oid = relid
            WHERE relid <> part AND relrowsecurity HAVING count(*) > 0
        ) AS above (is_forced)
        WHERE own.oid = part AND (NOT relrowsecurity OR is_forced AND NOT relforcerowsecurity);
END
$$;

-- The partitions by our keys that could give a role more than their table does, each with the statements that close it.
-- A right counts only if default privileges hand it out: any other was granted on purpose.
CREATE OR REPLACE FUNCTION tool.open_partitions()
    RETURNS TABLE (tbl regclass, part regclass, has_our_name boolean, is_in_reach boolean, cure text[])
    LANGUAGE sql STABLE @reader@ AS $$
    WITH parent AS MATERIALIZED (
        SELECT r.*, tbl IN (SELECT tbl FROM tool.growing_tables()) AS has_our_default
        FROM tool.range_keys() r JOIN pg_class ON oid = tbl WHERE NOT pg_is_other_temp_schema(relnamespace)
    ), ranged AS MATERIALIZED (
        -- Other tools give such names to ranges of seconds.
        SELECT tbl, part, relname ~ '_p\d{8}(_\d{6})?(_\d+)?$'
            AND (has_our_default OR key_type <> 'bigint' OR low COLLATE "C" > lpad(tool.counter_limit()::text, 19, '0')) AS has_our_name
        FROM parent, tool.partition_ranges(tbl, key_type) JOIN pg_class ON oid = part
    ), root (tbl) AS MATERIALIZED (
        SELECT pg_partition_root(tbl) FROM parent WHERE has_our_default UNION SELECT pg_partition_root(tbl) FROM ranged WHERE has_our_name
    ), partition AS MATERIALIZED (
        -- All of such a table's partitions count, at every depth, whoever made them.
        SELECT inhparent::regclass AS tbl, member::regclass AS part, member IN (SELECT part::oid FROM ranged WHERE has_our_name) AS has_our_name,
            (SELECT relacl FROM pg_class WHERE oid = inhparent) AS acl, relacl, relowner, relnamespace
        FROM root, tool.partition_tree(root.tbl) AS member JOIN pg_inherits ON inhrelid = member JOIN pg_class ON oid = member
        WHERE relkind <> 'f'
    ), examined AS MATERIALIZED (
        SELECT *, ARRAY(SELECT tool.row_security_sql(part)) AS securing, CASE WHEN relacl IS DISTINCT FROM acl THEN ARRAY(
            SELECT sql FROM tool.excess_rights(part, tbl) WHERE role <> relowner AND (role, privilege) IN (
                SELECT grantee, privilege_type FROM pg_default_acl, aclexplode(defaclacl)
                WHERE defaclobjtype = 'r' AND defaclnamespace IN (0, relnamespace))) END AS revoking
        FROM partition
    )
    SELECT tbl, part, has_our_name,
        -- FORCE binds the owner too.
        securing[1] LIKE '%FORCE ROW LEVEL SECURITY'
            OR EXISTS (SELECT FROM aclexplode(relacl) WHERE grantee <> relowner)
            OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = part AND attacl IS NOT NULL)
            OR EXISTS (SELECT FROM pg_auth_members JOIN pg_roles r ON r.oid = member
                WHERE roleid IN ('pg_read_all_data'::regrole, 'pg_write_all_data'::regrole) AND NOT (rolsuper OR rolbypassrls)),
        securing || revoking
    FROM examined WHERE securing || revoking <> '{}';
$$;

-- The open partitions that we made and the caller may close, after their tables. They leave half the lock table to others.
CREATE OR REPLACE FUNCTION tool.closable_partitions() RETURNS oid[]
    LANGUAGE sql STABLE @reader@ AS $$
    WITH closable AS MATERIALIZED (
        SELECT tbl::oid, part::oid FROM tool.open_partitions() JOIN pg_class ON oid = part
        WHERE has_our_name AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'USAGE')
            AND NOT tool.is_citus_table(tbl)
            AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, part::oid, 'e'))
        ORDER BY is_in_reach DESC NULLS LAST, part DESC
        LIMIT current_setting('max_locks_per_transaction')::integer * current_setting('max_connections')::integer / 2
    )
    SELECT ARRAY(SELECT DISTINCT tbl FROM closable ORDER BY 1) || ARRAY(SELECT part FROM closable);
$$;
