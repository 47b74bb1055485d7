-- The statements that make views, triggers, rules and policies again.

-- Statements for the comments and security labels of an object and its columns.
CREATE OR REPLACE FUNCTION tool.label_sql(catalog oid, object oid) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT format('%s ON %s %s IS %L', command,
            CASE WHEN objsubid > 0 THEN 'COLUMN' ELSE upper(regexp_replace(it.type, '^table (?=constraint)| object$', '')) END,
                it.identity, label)
        FROM (
            SELECT 'COMMENT', objsubid, description FROM pg_description WHERE (classoid, objoid) = (catalog, object)
            UNION ALL
            SELECT format('SECURITY LABEL FOR %I', provider), objsubid, label FROM pg_seclabel
            WHERE (classoid, objoid) = (catalog, object)
        ) AS labels (command, objsubid, label), pg_identify_object(catalog, object, objsubid) AS it
        ORDER BY command, objsubid;
END
$$;

-- Stored options as SQL.
CREATE OR REPLACE FUNCTION tool.options_sql(options text[]) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT string_agg(format('%s = %L', option_name, option_value), ', ') FROM pg_options_to_table(options);
$$;

-- The storage options of a table and of its TOAST table.
CREATE OR REPLACE FUNCTION tool.table_options(relation oid) RETURNS text[]
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT c.reloptions || ARRAY(SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = c.reltoastrelid)
    FROM pg_class c WHERE oid = relation;
$$;

-- Statements that give the target's columns the settings, and perhaps the defaults, of a table's or a view's.
CREATE OR REPLACE FUNCTION tool.column_settings_sql(relation oid, target text, with_defaults boolean) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I SET %s', target, attname, setting)
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated = '' AND with_defaults, unnest(ARRAY[
            'DEFAULT ' || pg_get_expr(adbin, 0),
            'STATISTICS ' || nullif(attstattarget, -1),
            'STORAGE ' || CASE nullif(attstorage, typstorage)
                WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
            'COMPRESSION ' || CASE attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
            -- The server keeps options of its own here too, which cannot be set.
            '(' || tool.options_sql(ARRAY(
                SELECT option FROM unnest(attoptions) AS option WHERE starts_with(option, 'n_distinct'))) || ')'
        ]) AS setting
        WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND setting IS NOT NULL ORDER BY attnum;
END
$$;

-- Statements that make a view again, but for its triggers, rules and contents.
CREATE OR REPLACE FUNCTION tool.view_sql(view oid) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    v pg_class := (SELECT c FROM pg_class c WHERE oid = view);
    named text := CASE v.relkind WHEN 'm' THEN 'MATERIALIZED VIEW ' ELSE 'VIEW ' END || tool.name(view);
    part record;
BEGIN
    RETURN NEXT concat('CREATE ', named,
        (SELECT format(' USING %I', amname) FROM pg_am WHERE oid = v.relam),
        ' WITH (' || tool.options_sql(tool.table_options(view)) || ')',
        (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = v.reltablespace),
        E' AS\n', rtrim(pg_get_viewdef(view), ';'), CASE v.relkind WHEN 'm' THEN E'\n  WITH NO DATA' END);
    RETURN NEXT format('ALTER %s OWNER TO %s', named, v.relowner::regrole);
    RETURN QUERY SELECT tool.relation_rights_sql(view);
    RETURN QUERY SELECT tool.label_sql('pg_class'::regclass, view);
    RETURN QUERY SELECT tool.column_settings_sql(view, tool.name(view), true);

    FOR part IN SELECT c.oid, reltablespace FROM pg_index JOIN pg_class c ON c.oid = indexrelid
        WHERE indrelid = view ORDER BY relname
    LOOP
        RETURN NEXT pg_get_indexdef(part.oid);
        RETURN QUERY SELECT format('ALTER INDEX %s SET TABLESPACE %I', part.oid::regclass, spcname)
            FROM pg_tablespace WHERE oid = part.reltablespace;
        RETURN QUERY SELECT tool.index_marks_sql(part.oid);
        RETURN QUERY SELECT tool.index_statistics_sql(part.oid);
    END LOOP;
    FOR part IN SELECT * FROM pg_statistic_ext WHERE stxrelid = view ORDER BY stxname LOOP
        RETURN NEXT pg_get_statisticsobjdef(part.oid);
        RETURN QUERY SELECT tool.statistics_sql(part.oid);
        RETURN QUERY SELECT tool.label_sql('pg_statistic_ext'::regclass, part.oid);
    END LOOP;
END
$$;

-- When a trigger or rule fires, as SQL; NULL for the default.
CREATE OR REPLACE FUNCTION tool.firing_sql(state "char") RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE state WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END;

-- Statements that make a trigger again, but for its own comment.
CREATE OR REPLACE FUNCTION tool.trigger_sql(trigger oid) RETURNS text[]
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    -- Each partition's copy of a trigger has a state and a comment of its own.
    WITH copy AS (
        SELECT copy.* FROM pg_trigger t JOIN pg_trigger copy ON copy.tgname = t.tgname
        WHERE t.oid = trigger AND (copy.oid = t.oid OR copy.tgparentid <> 0 AND copy.tgrelid IN (SELECT tool.partition_tree(t.tgrelid)))
    ), setting (statement) AS (
        SELECT format('ALTER TABLE ONLY %s %s TRIGGER %I', tgrelid::regclass, tool.firing_sql(tgenabled), tgname)
        FROM copy WHERE tgenabled <> 'O'
        UNION ALL
        SELECT tool.label_sql('pg_trigger'::regclass, oid) FROM copy WHERE oid <> trigger
        UNION ALL
        SELECT tool.label_sql('pg_constraint'::regclass, tgconstraint) FROM copy
    )
    SELECT pg_get_triggerdef(trigger) || ARRAY(SELECT statement FROM setting ORDER BY statement COLLATE "C");
$$;

-- The triggers, rules and policies that must go while columns are widened.
CREATE OR REPLACE FUNCTION tool.attachments(columns record.column[], views oid[])
    RETURNS TABLE (relation oid, drop_sql text, create_sql text[])
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT relation, drop_sql, create_sql
    FROM tool.attachments_among(ARRAY(SELECT (classid, objid)::record.object FROM tool.dependents(columns, views)));
$$;

-- The triggers, rules and policies among these objects, with the statements that drop and make each.
CREATE OR REPLACE FUNCTION tool.attachments_among(objects record.object[])
    RETURNS TABLE (object record.object, relation oid, drop_sql text, create_sql text[])
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        WITH dependent AS MATERIALIZED (
            SELECT DISTINCT catalog::oid, object FROM unnest(objects)
        ), attachment (catalog, object, relation, statements) AS (
            SELECT tableoid, oid, tgrelid, tool.trigger_sql(oid)
            FROM pg_trigger WHERE NOT tgisinternal AND tgparentid = 0 AND (tableoid, oid) IN (TABLE dependent)
            UNION ALL
            SELECT tableoid, oid, ev_class, rtrim(pg_get_ruledef(oid), ';') || ARRAY(
                SELECT format('ALTER TABLE %s %s RULE %I', ev_class::regclass, tool.firing_sql(ev_enabled), rulename)
                WHERE ev_enabled <> 'O')
            FROM pg_rewrite WHERE rulename <> '_RETURN' AND (tableoid, oid) IN (TABLE dependent)
            UNION ALL
            SELECT tableoid, oid, polrelid, ARRAY[format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s',
                polname, polrelid::regclass, CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
                CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                (SELECT string_agg(tool.role_sql(role), ', ') FROM unnest(polroles) AS role),
                ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')]
            FROM pg_policy WHERE (tableoid, oid) IN (TABLE dependent)
        )
        SELECT (catalog, object)::record.object, relation, format('DROP %s %s', upper(it.type), it.identity),
            statements || ARRAY(SELECT tool.label_sql(catalog, object))
        FROM attachment, pg_identify_object(catalog, object, 0) AS it
        ORDER BY it.identity COLLATE "C", it.type;
END
$$;

-- The not-null constraints that must not be inherited while columns are widened.
-- PostgreSQL 18 cannot change the type of a column whose not-null constraint has another name in a
-- child table, unless the parents' constraints stop being inherited for that moment.
CREATE OR REPLACE FUNCTION tool.clashing_not_nulls(columns record.column[])
    RETURNS TABLE (alter_sql text, descendants bigint) LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH not_null AS (
        SELECT c AS col, own.* FROM unnest(columns) c, LATERAL (
            SELECT conrelid, conname, conislocal, connoinherit, attname
            FROM pg_constraint JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
            WHERE (contype, conrelid, conkey[1]) = ('n', relation, number)
                AND (SELECT relkind <> 'p' AND NOT relispartition AND (relhassubclass OR attinhcount > 0) FROM pg_class
                    WHERE oid = relation)
            OFFSET 0) AS own
    ), pair AS (
        SELECT parent.*, child.conislocal AND child.conname <> parent.conname AS clashes
        FROM not_null parent JOIN pg_inherits ON inhparent = parent.conrelid
        JOIN not_null child ON (child.conrelid, child.attname) = (inhrelid, parent.attname)
        WHERE NOT parent.connoinherit
    )
    SELECT DISTINCT format('ALTER TABLE %s ALTER CONSTRAINT %I', conrelid::regclass, conname),
        (SELECT count(*) FROM tool.family(col))
    FROM pair WHERE EXISTS (SELECT FROM pair WHERE clashes);
$$;
