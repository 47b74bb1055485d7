-- Statements that give an object its privileges.

-- A role as GRANT names it.
CREATE OR REPLACE FUNCTION tool.role_sql(role oid) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END;
$$;

-- Statements that leave an object with exactly these privileges, in their order, whatever a new one is given.
CREATE OR REPLACE FUNCTION tool.rights_sql(object text, owner oid, acl aclitem[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY SELECT format('REVOKE ALL ON %s FROM %s', object, string_agg(tool.role_sql(role), ', ' ORDER BY tool.role_sql(role)))
        FROM (SELECT grantee FROM pg_default_acl, aclexplode(defaclacl) UNION VALUES (0::oid), (owner)) AS given (role);
    RETURN QUERY SELECT tool.grants_sql(object, acl, '');
END
$$;

-- Statements that grant these privileges on an object, or on a column of it.
CREATE OR REPLACE FUNCTION tool.grants_sql(object text, acl aclitem[], col text) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT format('GRANT %s ON %s TO %s%s', string_agg(privilege_type || col, ', '), object, tool.role_sql(grantee),
            CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM aclexplode(acl) WITH ORDINALITY GROUP BY grantee, is_grantable ORDER BY min(ordinality);
END
$$;

-- Statements that give a new table, view or sequence the privileges of this one and of its columns.
CREATE OR REPLACE FUNCTION tool.relation_rights_sql(relation oid) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    old CONSTANT pg_class := (SELECT c FROM pg_class c WHERE oid = relation);
    is_sequence CONSTANT boolean := old.relkind = 'S';
    named CONSTANT text := CASE WHEN is_sequence THEN 'SEQUENCE ' ELSE 'TABLE ' END || tool.name(relation);
BEGIN
    -- Default privileges may give a new one grants that the old one lacked.
    RETURN QUERY SELECT tool.rights_sql(named, old.relowner,
            coalesce(old.relacl, acldefault(CASE WHEN is_sequence THEN 's' ELSE 'r' END::"char", old.relowner)))
        WHERE old.relacl IS NOT NULL OR EXISTS (SELECT FROM pg_default_acl WHERE defaclobjtype IN ('r', 'S'));
    RETURN QUERY SELECT tool.grants_sql(named, attacl, format(' (%I)', attname))
        FROM pg_attribute WHERE attrelid = relation AND attacl IS NOT NULL AND NOT attisdropped ORDER BY attnum;
END
$$;

-- The rights that a table gives beyond those of its model, each with the statement that takes it away.
CREATE OR REPLACE FUNCTION tool.excess_rights(made regclass, model regclass) RETURNS TABLE (role oid, privilege text, sql text)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH rights AS (
        -- No list of privileges stands for all of them, for the owner alone.
        SELECT oid AS relation, item.* FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) AS item
        WHERE oid IN (made, model)
    )
    SELECT given.grantee, given.privilege_type, format('REVOKE %s%s ON %s FROM %s CASCADE',
        CASE WHEN may_pass_on IS NOT NULL THEN 'GRANT OPTION FOR ' END, given.privilege_type, made, tool.role_sql(given.grantee))
    FROM rights given, LATERAL (
        SELECT bool_or(is_grantable) FROM rights
        WHERE (relation, privilege_type) = (model, given.privilege_type) AND grantee IN (given.grantee, 0)
    ) AS allowed (may_pass_on)
    WHERE given.relation = made AND (may_pass_on IS NULL OR given.is_grantable AND NOT may_pass_on);
$$;
