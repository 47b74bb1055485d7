-- Making and discarding shadows.
--
-- A shadow lies in a schema of its own, _snowflake_shadow_n, under its table's name. There no tool, grant
-- or publication of the user's schema meets it. An owner who may not create schemas gets it beside the
-- table, and it has that name itself.

-- The tables that a migration copies, partitions before their parents, each with the columns to widen.
CREATE OR REPLACE FUNCTION tool.copied_tables(narrow record.column[]) RETURNS TABLE (part oid, wide name[], is_leaf boolean)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT relation, wide, relkind = 'r' FROM (
            SELECT relation, array_agg((SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (relation, number)) ORDER BY number)
            FROM unnest(narrow) GROUP BY relation
        ) AS copied (relation, wide) JOIN pg_class ON oid = relation
        ORDER BY tool.depth(relation) DESC, relation::regclass::text COLLATE "C";
END
$$;

-- How many partitioned tables lie above a table or an index.
CREATE OR REPLACE FUNCTION tool.depth(relation oid) RETURNS bigint
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT count(*) FROM pg_partition_ancestors(relation) WHERE relid <> relation;
$$;

-- Whether a table, or one of which it is a partition, has row security.
CREATE OR REPLACE FUNCTION tool.is_under_row_security(part oid) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN (SELECT bool_or((SELECT relrowsecurity FROM pg_class WHERE oid = member))
        FROM unnest(part || ARRAY(SELECT pg_partition_ancestors(part)::oid)) AS member);
END
$$;

-- Whether the caller's shadows get schemas of their own.
CREATE OR REPLACE FUNCTION tool.may_create_schemas() RETURNS boolean LANGUAGE sql STABLE
    RETURN has_database_privilege(current_database(), 'CREATE');

-- Makes an empty shadow with no indexes, and its log. Nothing is logged yet.
CREATE OR REPLACE FUNCTION tool.make_shadow(part oid, key record.column, wide name[]) RETURNS record.shadow
    LANGUAGE plpgsql VOLATILE STRICT SET default_tablespace = '' @path@ AS $$
#variable_conflict use_column
DECLARE
    original CONSTANT pg_class := (SELECT c FROM pg_class c WHERE oid = part);
    stem CONSTANT text := '_snowflake_shadow_' || part;
    shadow record.shadow;
    named text;
BEGIN
    shadow.tbl := part;
    shadow.name := original.relname;
    shadow.owner := original.relowner;
    shadow.key := key;
    shadow.wide := wide;
    shadow.row_key := tool.row_key(part);
    shadow.file := pg_relation_filenode(part);
    shadow.is_counted := false;
    IF tool.may_create_schemas() THEN
        EXECUTE format('CREATE SCHEMA %I AUTHORIZATION %s', stem, shadow.owner::regrole);
        shadow.schema := stem::regnamespace;
        named := format('%I.%I', stem, shadow.name);
    ELSE
        shadow.schema := original.relnamespace;
        named := tool.helper_name(shadow, 'shadow');
    END IF;

    PERFORM tool.execute_all(ARRAY(SELECT tool.shadow_table_sql(shadow, named)) || ARRAY(SELECT tool.log_table_sql(shadow)));
    shadow.copy := named::regclass;
    shadow.log := tool.helper_name(shadow, 'log')::regclass;
    PERFORM tool.execute_all(ARRAY(SELECT tool.seclusion_sql(shadow)));
    PERFORM tool.keep_unpublished(shadow), tool.save(shadow);
    RETURN shadow;
END
$$;

-- The statements that create a shadow. The columns are widened in a mould, as a partition key cannot be.
-- LIKE and ALTER then treat each check and generated column exactly as the offline way does.
CREATE OR REPLACE FUNCTION tool.shadow_table_sql(shadow record.shadow, named text) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    mould CONSTANT text := tool.helper_name(shadow, 'mould');
    parts CONSTANT text := 'INCLUDING CONSTRAINTS INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION';
BEGIN
    RETURN NEXT format('CREATE TABLE %s (LIKE %s %s)', mould, shadow.tbl::regclass, parts);
    -- Old rows may break these, so they come at the cut-over.
    RETURN QUERY SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', mould, conname)
        FROM pg_constraint WHERE conrelid = shadow.tbl AND contype IN ('c', 'n') AND NOT convalidated;
    RETURN QUERY SELECT format('ALTER TABLE %s %s', mould, string_agg(
            format('ALTER COLUMN %I TYPE bigint%s', attname, CASE WHEN atttypid::regtype::text LIKE '%[]' THEN '[]' END), ', '))
        FROM pg_attribute WHERE attrelid = shadow.tbl AND attname = ANY (shadow.wide);
    RETURN QUERY
        SELECT concat('CREATE ', CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END, 'TABLE ', named, ' (LIKE ', mould, ' ', parts,
            CASE WHEN shadow.row_key = '{ctid}' THEN ', _snowflake_source tid NOT NULL' END, ')',
            ' PARTITION BY ' || pg_get_partkeydef(c.oid), ' USING ' || quote_ident(amname),
            ' WITH (' || tool.options_sql(tool.table_options(c.oid)) || ')', ' TABLESPACE ' || quote_ident(spcname))
        FROM pg_class c LEFT JOIN pg_am a ON a.oid = relam LEFT JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = shadow.tbl;
    RETURN NEXT format('DROP TABLE %s', mould);
    -- It is analyzed before the cut-over.
    RETURN QUERY SELECT tool.column_settings_sql(shadow.tbl, named, false);
END
$$;

-- Statements that leave a new shadow and its log to the table's owner alone.
CREATE OR REPLACE FUNCTION tool.seclusion_sql(shadow record.shadow) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    has_own_schema CONSTANT boolean := shadow.schema <> (SELECT relnamespace FROM pg_class WHERE oid = shadow.tbl);
    made regclass;
BEGIN
    IF has_own_schema THEN
        RETURN QUERY SELECT tool.rights_sql('SCHEMA ' || shadow.schema::regnamespace, shadow.owner, acldefault('n', shadow.owner));
    END IF;
    FOREACH made IN ARRAY ARRAY[shadow.copy, shadow.log] LOOP
        -- A publication of all tables forbids a DELETE without an identity.
        RETURN NEXT format('ALTER TABLE %s OWNER TO %s, REPLICA IDENTITY FULL', made, shadow.owner::regrole);
        RETURN QUERY SELECT tool.rights_sql('TABLE ' || made, shadow.owner, acldefault('r', shadow.owner));
        -- This keeps out pg_read_all_data, and blanket grants. It would fail a backup by such a role, so not needlessly.
        IF tool.is_under_row_security(shadow.tbl) OR NOT has_own_schema THEN
            RETURN NEXT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', made);
        END IF;
    END LOOP;
END
$$;

-- The logs whose shadows are of no use to a migration: they are outdated, or their table or key is gone.
CREATE OR REPLACE FUNCTION tool.stale_logs(scope record.scope) RETURNS oid[]
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH own AS MATERIALIZED (
        SELECT s, s.* FROM tool.all_shadows() s WHERE pg_has_role(owner, 'USAGE') AND successor IS NULL
    ), stale AS (
        SELECT log, copy FROM own LEFT JOIN tool.copied_tables(scope.narrow) wanted ON part = tbl
        WHERE CASE
            WHEN key = scope.keys[1] THEN own.wide IS DISTINCT FROM wanted.wide OR NOT tool.is_current(s) OR tool.is_orphan(s)
            ELSE tool.is_orphan(s)
        END
    )
    -- The shadows of partitions go with their parent's.
    SELECT ARRAY(
        SELECT log FROM stale
        UNION SELECT log FROM own WHERE copy IN (SELECT tool.partition_tree(copy) FROM stale) ORDER BY 1);
$$;

-- Whether a shadow has lost its table or its key, as after DROP TABLE or the restore of a dump.
CREATE OR REPLACE FUNCTION tool.is_orphan(shadow record.shadow) RETURNS boolean
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT (tool.shadow_of(shadow.tbl)).log IS DISTINCT FROM shadow.log
        OR NOT EXISTS (SELECT FROM pg_class WHERE oid = (shadow.key).relation);
$$;

-- The statements that drop these logs with their shadows and triggers, and what each has to lock.
-- None cascades: whatever a user has built on a shadow stops them.
CREATE OR REPLACE FUNCTION tool.discard_work(logs oid[]) RETURNS TABLE (sql text, locked oid)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH shadow AS MATERIALIZED (
        SELECT s.* FROM unnest(logs) AS one, tool.shadow_with(one) s WHERE s.log IS NOT NULL
    ), helper AS MATERIALIZED (
        SELECT p.oid FROM shadow, unnest('{log, mirror}'::text[]) AS kind, pg_proc p
        WHERE (proname, pronamespace) = (format('_snowflake_sync_%s_%s', kind, tbl)::name, schema)
    ), work (place, sql, locked) AS (
        SELECT 1, format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass), tgrelid
        FROM helper JOIN pg_trigger ON tgfoid = helper.oid WHERE starts_with(tgname, '~snowflake_')
        UNION ALL
        SELECT 2, format('DROP TABLE IF EXISTS %s', made::regclass), made FROM shadow, unnest(ARRAY[log, copy]) AS made WHERE made > 0
        UNION ALL
        SELECT 3, format('DROP FUNCTION %s', oid::regprocedure), NULL FROM helper
        UNION ALL
        SELECT 4, format('DROP SCHEMA %I', nspname), NULL
        FROM shadow JOIN pg_namespace n ON (n.oid, nspname, nspowner) = (schema, ('_snowflake_shadow_' || tbl)::name, owner)
    )
    SELECT sql, locked FROM work ORDER BY place, sql COLLATE "C";
$$;

-- Drops these logs with their shadows and triggers.
CREATE OR REPLACE FUNCTION tool.discard(logs oid[]) RETURNS void
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT tool.with_locks('ACCESS EXCLUSIVE', '100 ms', 'ARRAY(SELECT locked FROM latest.discard_work($1) WHERE locked IS NOT NULL)',
        'tool.execute_all(ARRAY(SELECT sql FROM latest.discard_work($1)))', logs);
$$;
