-- common/ is what both editions share: health, partitions and migration. This file says who may call
-- it, and helpers.sql, locks.sql and keys.sql serve all three. The build expands these short forms:
--
--   api.x     a name that users call
--   our.x     the internal _snowflake_x
--   latest.x  our.x, over what is committed now, even under REPEATABLE READ
--   @entry@   marks a function that anyone may call. It checks its caller before it names or locks anything.
--   @inner@   marks a function that runs only on behalf of an entry, and may rely on that check
--
-- An inner function that is STABLE keeps one plan for each query, as planning costs more than reading the catalogs.
-- Before PostgreSQL 18 only PL/pgSQL keeps plans, so those that are called most use it even for a single query.
--
-- No function runs text that it was given. A call passes exactly the declared types, or the schema's
-- owner could capture it with an overload. A body that reads the catalogs is a string, as a parsed
-- one would make pg_upgrade fail once PostgreSQL changes a column that it names. A short form
-- never stands in the template of format(), as the schema's name may hold a percent sign.

-- Raises an error unless ok.
CREATE OR REPLACE FUNCTION our.require(ok boolean, code text, message text, hint text) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF ok IS NOT TRUE THEN
        RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
    END IF;
END
$$;

-- Fails unless an entry is running. The build starts every inner function with this.
--
-- Inner functions run with their caller's rights, so any role must be allowed to execute them, and an
-- HTTP gateway offers them to all. An entry therefore sets a mark for as long as it runs: a random
-- seed, of which any value is as good as another. A role that can forge the mark can send any SQL, and
-- gains nothing: it can read the catalogs, sleep, and lock its own tables anyway.
CREATE OR REPLACE FUNCTION our.require_entry() RETURNS boolean
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('geqo_seed') <> '@mark@' THEN
        RAISE insufficient_privilege USING MESSAGE = 'this function is internal to snowflake_id',
            HINT = 'Call the functions that the manual lists.';
    END IF;
    RETURN true;
END
$$;

-- Whether the caller may learn of a relation: by any right on it, or as one who looks after the database.
CREATE OR REPLACE FUNCTION our.can_see(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT @inner@ AS $$
BEGIN
    RETURN (
        SELECT pg_has_role('pg_read_all_stats', 'USAGE') OR pg_has_role('pg_database_owner', 'USAGE')
            OR has_any_column_privilege(relation, 'SELECT, INSERT, UPDATE, REFERENCES')
            OR has_table_privilege(relation, 'DELETE, TRUNCATE, TRIGGER')
            OR EXISTS (SELECT FROM pg_class WHERE oid = relation AND pg_has_role(relowner, 'USAGE')));
END
$$;

-- Fails, without naming it, unless the caller may learn of a relation. A regclass can be given as a number.
CREATE OR REPLACE FUNCTION our.require_visible(relation oid) RETURNS void
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    SELECT our.require(our.can_see(relation), '42501'::text, format('permission denied for the relation with OID %s', relation),
        'Run this as the owner of the table.'::text);
$$;

-- Fails unless the caller owns a relation.
CREATE OR REPLACE FUNCTION our.require_owner(relation oid) RETURNS void
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    SELECT our.require_visible(relation);
    SELECT our.require(pg_has_role(relowner, 'USAGE'), '42501'::text, format('must be owner of %s', relation::regclass),
        format('Run this as %s, or as a role that belongs to the owners of all objects involved.', relowner::regrole))
    FROM pg_class WHERE oid = relation;
$$;

-- A role as GRANT names it.
CREATE OR REPLACE FUNCTION our.role_sql(role oid) RETURNS text
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    SELECT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END;
$$;

-- The rights that a table gives beyond those of its model, each with the statement that takes it away.
CREATE OR REPLACE FUNCTION our.excess_rights(made regclass, model regclass) RETURNS TABLE (role oid, privilege text, sql text)
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    WITH rights AS (
        -- No list of privileges stands for all of them, for the owner alone.
        SELECT oid AS relation, item.* FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) AS item
        WHERE oid IN (made, model)
    )
    SELECT given.grantee, given.privilege_type, format('REVOKE %s%s ON %s FROM %s CASCADE',
        CASE WHEN may_pass_on IS NOT NULL THEN 'GRANT OPTION FOR ' END, given.privilege_type, made, our.role_sql(given.grantee))
    FROM rights given, LATERAL (
        SELECT bool_or(is_grantable) FROM rights
        WHERE (relation, privilege_type) = (model, given.privilege_type) AND grantee IN (given.grantee, 0)
    ) AS allowed (may_pass_on)
    WHERE given.relation = made AND (may_pass_on IS NULL OR given.is_grantable AND NOT may_pass_on);
$$;
