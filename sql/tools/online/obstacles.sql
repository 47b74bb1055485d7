-- What the online way refuses, besides what both ways do. stored_values.sql and rehearsal.sql find the rest.

-- What stands in the way of copying these tables.
CREATE OR REPLACE FUNCTION tool.table_obstacles(tables oid[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY SELECT format('%s %s', c.oid::regclass, reason) FROM pg_class c, LATERAL (VALUES
        (relkind = 'r' AND NOT relispartition AND (relhassubclass AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
            OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)), 'inherits or is inherited'),
        (EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid AND inhdetachpending), 'is being detached'),
        (relpersistence = 't', 'is temporary'),
        (row_security_active(c.oid), 'has forced row security, which hides rows from you unless you have BYPASSRLS'),
        -- A subscription knows its tables by OID, and would drop the changes for the new one in silence.
        (EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid), 'gets its rows from a subscription'),
        (tool.excepting(c.oid) <> '{}' AND NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user),
            'is on the EXCEPT list of a publication, so migrate as a superuser'),
        (NOT has_schema_privilege(relnamespace, 'CREATE'), 'is in a schema where you may not create tables'),
        (NOT tool.may_create_schemas() AND (EXISTS (SELECT FROM pg_publication WHERE puballtables)
            OR EXISTS (SELECT FROM pg_publication_namespace WHERE pnnspid = relnamespace)),
            'is in a published schema, so its shadow needs another, and you have no CREATE on the database'),
        (NOT has_schema_privilege(relowner, relnamespace, 'USAGE'), 'is in a schema that its owner may not use')
    ) AS problem (applies, reason)
    WHERE c.oid = ANY (tables) AND applies;
    RETURN QUERY SELECT format('index %s is invalid', indexrelid::regclass) FROM pg_index WHERE indrelid = ANY (tables) AND NOT indisvalid;
END
$$;

-- Those of the tables' dependents that cannot be made again, or not by the caller.
CREATE OR REPLACE FUNCTION tool.dependent_obstacles(tables oid[], objects record.object[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    hosts CONSTANT oid[] := tables || ARRAY(SELECT object FROM tool.free_standing(objects));
BEGIN
    RETURN QUERY SELECT format('%s depends on a table that would be replaced', pg_describe_object(catalog, object, 0))
        FROM unnest(objects) WHERE NOT CASE catalog::text
            WHEN 'pg_class' THEN object = ANY (hosts) OR (SELECT relkind IN ('i', 'I', 'S', 't') FROM pg_class WHERE oid = object)
            WHEN 'pg_proc' THEN object = ANY (hosts)
            WHEN 'pg_type' THEN (SELECT typtype = 'c' OR typcategory = 'A' AND typtype = 'b' FROM pg_type WHERE oid = object)
            WHEN 'pg_attrdef' THEN (SELECT adrelid = ANY (hosts) FROM pg_attrdef WHERE oid = object)
            WHEN 'pg_constraint' THEN (SELECT contype IN ('f', 't') OR conrelid = ANY (tables) FROM pg_constraint WHERE oid = object)
            ELSE catalog::text IN ('pg_trigger', 'pg_rewrite', 'pg_policy', 'pg_statistic_ext', 'pg_publication_rel')
        END;
    RETURN QUERY SELECT format('%s has a constraint whose triggers have been disabled or changed', tgrelid::regclass)
        FROM pg_trigger WHERE oid = ANY (tool.among(objects, 'pg_trigger')) AND tgisinternal AND tgenabled <> 'O';
    RETURN QUERY SELECT format('%s is tied to %s', pg_describe_object(catalog, object, 0), pg_describe_object(refclassid, refobjid, 0))
        FROM unnest(objects),
            LATERAL (SELECT * FROM pg_depend WHERE (classid, objid) = (catalog, object) AND deptype IN ('e', 'x') OFFSET 0) AS d;
    RETURN QUERY SELECT format('%s has a privilege that %s granted to %s, which its owner must grant instead',
            c.oid::regclass, grantor::regrole, tool.role_sql(grantee))
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND NOT attisdropped, aclexplode(nullif(relacl || attacl, '{}'))
        WHERE c.oid = ANY (hosts) AND grantor <> relowner;
    RETURN QUERY SELECT format('%s belongs to %s', named, owner::regrole) FROM (
        SELECT oid::regclass::text, relowner FROM pg_class WHERE oid = ANY (ARRAY(SELECT tool.hosts(objects)))
        UNION ALL
        SELECT oid::regprocedure::text, proowner FROM pg_proc WHERE oid = ANY (tool.among(objects, 'pg_proc'))
        UNION ALL
        SELECT format('publication %I', pubname), pubowner
        FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = ANY (tables)
    ) AS owned (named, owner) WHERE NOT pg_has_role(owner, 'USAGE');
END
$$;

-- The tables that would have no partition for a snowflake. While their key is narrow, none can be made.
CREATE OR REPLACE FUNCTION tool.partition_obstacles(scope record.scope) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT format('%s has no partition for the new IDs; widen with adopt => false, add partitions, and then adopt', partrelid::regclass)
        FROM unnest(scope.narrow) JOIN pg_partitioned_table ON (partrelid, partattrs[0]) = (relation, number)
        WHERE scope.new_keys <> '{}' AND partstrat <> 'h' AND partdefid = 0
            AND NOT EXISTS (SELECT FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
                WHERE inhparent = partrelid AND pg_get_expr(relpartbound, 0) LIKE '% TO (MAXVALUE%');
END
$$;

-- Raises an error that names all that stands in the way of the online way.
CREATE OR REPLACE FUNCTION tool.refuse_online_obstacles(scope record.scope, objects record.object[]) RETURNS void
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    tables CONSTANT oid[] := ARRAY(SELECT DISTINCT relation FROM unnest(scope.narrow));
    problems CONSTANT text[] := ARRAY(
        SELECT tool.table_obstacles(tables) UNION SELECT tool.dependent_obstacles(tables, objects)
        UNION SELECT tool.partition_obstacles(scope) ORDER BY 1);
BEGIN
    IF problems <> '{}' THEN
        RAISE feature_not_supported USING MESSAGE = rtrim(tool.listing(format('cannot %s online', scope.subject), problems), '.'),
            HINT = 'Nothing was changed. Use the offline way, snowflake_adopt() or snowflake_widen(), or remove these first.';
    END IF;
    PERFORM tool.refuse_implied_operators(scope.subject || ' online', ARRAY(
        SELECT (catalog, object)::record.object FROM unnest(objects)
        -- A valid check is copied with no text in between.
        WHERE (SELECT convalidated FROM pg_constraint WHERE (tableoid, oid) = (catalog, object)) IS NOT TRUE
        UNION ALL
        SELECT (tableoid, oid)::record.object FROM pg_rewrite WHERE ev_class = ANY (tool.among(objects, 'pg_class'))));
END
$$;

-- Fails while another migration has one of these tables.
CREATE OR REPLACE FUNCTION tool.refuse_other_migrations(scope record.scope) RETURNS void
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.require(false, '55000',
        format('cannot %s online: another migration of %s.%I is under way', scope.subject, attrelid::regclass, attname),
        format('Finish that first, or run: SELECT %s(%L, %L);', 'api.snowflake_online_abort', attrelid::regclass, attname))
    FROM tool.copied_tables(scope.narrow), tool.shadow_of(part) s
    JOIN pg_attribute ON (attrelid, attnum) = ((s.key).relation, (s.key).number)
    WHERE s.key <> scope.keys[1] AND NOT tool.is_orphan(s);
$$;

-- Fails if a table has changed hands in mid-flight, and the caller cannot remove the former owner's log.
CREATE OR REPLACE FUNCTION tool.refuse_foreign_logs(tables oid[]) RETURNS void
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.require(pg_has_role(relowner, 'USAGE'), '42501',
        format('the shadow of %s belongs to its former owner, %s', tgrelid::regclass, relowner::regrole),
        'Call snowflake_online_abort() as a role that belongs to both owners, and then start again.')
    FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
    JOIN pg_class ON (relname, relnamespace) = (('_snowflake_log_' || tgrelid)::name, pronamespace)
    WHERE tgrelid = ANY (tables) AND tgname = '~snowflake_log';
$$;

-- Fails if a restored dump has brought these tables what sql/upgrades/in_flight.sql describes.
CREATE OR REPLACE FUNCTION tool.refuse_leftovers(tables oid[]) RETURNS void
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.require(false, '55000',
        'an online migration that 0.2.0 began was under way when the dump was made, on ' || string_agg(tbl::text, ', '),
        'To remove what it left, run: ' || string_agg(concat(
            (SELECT format('DROP FUNCTION %s CASCADE; ', tgfoid::regprocedure) FROM pg_trigger WHERE (tgrelid, tgname) = (tbl, '~snowflake_sync')),
            (SELECT string_agg(format('ALTER TABLE %s DROP COLUMN %I; ', tbl, attname), '') FROM pg_attribute
             WHERE attrelid = tbl AND attname ~ '^_snowflake_new_\d+$'),
            (SELECT string_agg(format('ALTER TABLE %s VALIDATE CONSTRAINT %I; ', tbl, conname), '') FROM pg_constraint
             WHERE conrelid = tbl AND NOT convalidated AND obj_description(notes, 'pg_constraint')::jsonb -> 'validate' ? conname::text),
            format('ALTER TABLE %s DROP CONSTRAINT "~snowflake_state";', tbl)), ' '))
    FROM (SELECT oid, conrelid::regclass FROM pg_constraint WHERE conname = '~snowflake_state' AND conrelid = ANY (tables)) AS it (notes, tbl)
    HAVING count(*) > 0;
$$;

-- All that an online migration touches; fails if it cannot be done.
CREATE OR REPLACE FUNCTION tool.online_scope(request record.request) RETURNS record.scope
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    scope CONSTANT record.scope := tool.scope_of(request);
    objects CONSTANT record.object[] := tool.closure('pg_class', ARRAY(SELECT relation FROM unnest(scope.narrow)));
BEGIN
    PERFORM tool.require_room_for_locks(scope, objects);
    PERFORM tool.refuse_leftovers(ARRAY(SELECT relation FROM unnest(scope.linked)));
    PERFORM tool.refuse_other_migrations(scope), tool.refuse_foreign_logs(ARRAY(SELECT relation FROM unnest(scope.linked)));
    PERFORM tool.refuse_obstacles(scope, true), tool.refuse_online_obstacles(scope, objects);
    RETURN scope;
END
$$;
