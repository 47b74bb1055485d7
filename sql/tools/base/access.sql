-- Who may learn of a relation, or change it. api.sql says who may call the tools.

-- Raises an error unless ok.
CREATE OR REPLACE FUNCTION tool.require(ok boolean, code text, message text, hint text) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE @path@ AS $$
BEGIN
    IF ok IS NOT TRUE THEN
        RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
    END IF;
END
$$;

-- Whether the caller may learn of a relation: by any right on it, or as one who looks after the database.
CREATE OR REPLACE FUNCTION tool.can_see(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN (
        SELECT pg_has_role('pg_read_all_stats', 'USAGE') OR pg_has_role('pg_database_owner', 'USAGE')
            OR has_any_column_privilege(relation, 'SELECT, INSERT, UPDATE, REFERENCES')
            OR has_table_privilege(relation, 'DELETE, TRUNCATE, TRIGGER')
            OR EXISTS (SELECT FROM pg_class WHERE oid = relation AND pg_has_role(relowner, 'USAGE')));
END
$$;

-- Fails, without naming it, unless the caller may learn of a relation. A regclass can be given as a number.
CREATE OR REPLACE FUNCTION tool.require_visible(relation oid) RETURNS void
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.require(tool.can_see(relation), '42501', format('permission denied for the relation with OID %s', relation),
        'Run this as the owner of the table.');
$$;

-- Fails unless the caller owns a relation.
CREATE OR REPLACE FUNCTION tool.require_owner(relation oid) RETURNS void
    LANGUAGE sql STABLE STRICT @pinned@ AS $$
    SELECT tool.require_visible(relation);
    SELECT tool.require(pg_has_role(relowner, 'USAGE'), '42501', format('must be owner of %s', relation::regclass),
        format('Run this as %s, or as a role that belongs to the owners of all objects involved.', relowner::regrole))
    FROM pg_class WHERE oid = relation;
$$;

-- Fails unless the caller may learn of all of a schema's counters.
CREATE OR REPLACE FUNCTION tool.require_visible_schema(schema regnamespace) RETURNS void
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT tool.require(schema IS NOT NULL, '22023', 'schema must not be null', 'Name a schema.');
    -- The caller would not see the keys of such a table, and might take the schema for done.
    SELECT tool.require(false, '42501', format('schema %s has tables that you have no right on', schema),
        'Run this as a role that belongs to the owners of all its tables, or adopt your own with snowflake_adopt().')
    FROM pg_sequence JOIN pg_depend ON (classid, objid, refclassid) = ('pg_class'::regclass, seqrelid, 'pg_class'::regclass)
    JOIN pg_class c ON c.oid = refobjid WHERE relnamespace = schema AND NOT tool.can_see(c.oid);
$$;
