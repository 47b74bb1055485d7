-- What a migration refuses, by name and before any change.

-- What stands in the way of widening, and cannot be rebuilt. Some of it stops only a rewrite in place.
CREATE OR REPLACE FUNCTION tool.obstacles(columns record.column[], views oid[])
    RETURNS TABLE (problem text, spares_shadows boolean) LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT format('%s depends on %s', coalesce((
                SELECT 'the generated ' || pg_describe_object('pg_class'::regclass, adrelid, adnum)
                FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
                WHERE (d.tableoid, d.oid) = (classid, objid) AND attgenerated <> ''
            ), pg_describe_object(classid, objid, objsubid)),
            pg_describe_object(refclassid, refobjid, refobjsubid)), classid = 'pg_publication_rel'::regclass
        FROM tool.dependents(columns, views)
        WHERE NOT CASE classid::regclass::text
            -- We rebuild the first three, and ALTER TABLE the others.
            WHEN 'pg_rewrite' THEN true
            WHEN 'pg_trigger' THEN true
            WHEN 'pg_policy' THEN true
            WHEN 'pg_statistic_ext' THEN true
            WHEN 'pg_constraint' THEN refobjsubid > 0 OR deptype = 'a'
            WHEN 'pg_type' THEN deptype = 'i'
            WHEN 'pg_class' THEN objid = ANY (views)
                OR (SELECT relkind FROM pg_class WHERE oid = objid) IN ('i', 'I', 'S', 't')
            WHEN 'pg_attrdef' THEN EXISTS (SELECT FROM pg_attrdef WHERE oid = objid
                AND (adrelid = ANY (views) OR (adrelid, adnum) = (refobjid, refobjsubid)))
            ELSE false
        END
        UNION
        SELECT format('%s.%I %s', attrelid::regclass, attname, reason), reason = 'is part of the partition key'
        FROM unnest(columns), LATERAL (SELECT * FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
            WHERE (attrelid, attnum) = (relation, number) OFFSET 0) AS a, LATERAL (VALUES
            (rtrim(atttypid::regtype::text, '[]') NOT IN ('smallint', 'integer'), format('has the domain type %s', atttypid::regtype)),
            (reloftype <> 0, 'belongs to a typed table'),
            (relkind = 'f', 'belongs to a foreign table'),
            (attinhcount > 1, 'is inherited from several parents'),
            -- Such a column has an internal dependency on its own table.
            (EXISTS (SELECT FROM pg_depend WHERE (classid, objid, objsubid, refobjid, deptype)
                = ('pg_class'::regclass, relation, number, relation, 'i')), 'is part of the partition key')
        ) AS problem (applies, reason)
        WHERE applies
        UNION
        SELECT format('%s.%I stores rows of %s', attrelid::regclass, attname, t.typrelid::regclass), false
        FROM unnest(columns), LATERAL (SELECT t.* FROM pg_class c JOIN pg_type t ON t.oid = reltype
            WHERE c.oid = relation OFFSET 0) AS t,
            LATERAL (SELECT * FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, t.typarray) OFFSET 0) AS d
        JOIN pg_attribute ON (classid, objid, objsubid) = ('pg_class'::regclass, attrelid, attnum)
        JOIN pg_class c ON c.oid = attrelid AND relkind IN ('r', 'p', 'm') AND c.oid <> ALL (views)
        UNION
        SELECT format('the triggers of %s have been disabled or changed', pg_describe_object(classid, objid, 0)), false
        FROM tool.dependents(columns, views), LATERAL (SELECT * FROM pg_trigger WHERE tgconstraint = objid OFFSET 0) AS t
        WHERE classid = 'pg_constraint'::regclass AND tgisinternal AND tgenabled <> 'O'
        UNION
        SELECT format('view %s belongs to %s', objid::regclass, pg_describe_object(refclassid, refobjid, 0)), false
        FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = ANY (views) AND deptype = 'e'
        UNION
        SELECT format('view %s is a temporary one of another session', oid::regclass), false
        FROM pg_class WHERE oid = ANY (views) AND pg_is_other_temp_schema(relnamespace);
END
$$;

-- What stands in the way of dropping sequences.
CREATE OR REPLACE FUNCTION tool.sequence_obstacles(
    adopted record.column[], replaced record.column[]
) RETURNS SETOF text LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH old AS MATERIALIZED (
        SELECT * FROM tool.old_sequences(adopted, replaced)
    )
    SELECT format('other tables use the identity sequence %s', sequence::regclass) FROM old WHERE is_identity AND is_shared
    UNION
    SELECT format('%s would go on using the old sequence %s', pg_describe_object(classid, objid, 0), sequence::regclass)
    FROM old JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, sequence)
    WHERE NOT is_shared AND classid <> 'pg_attrdef'::regclass
    UNION
    SELECT format('sequence %s belongs to %s', sequence::regclass, pg_describe_object(refclassid, refobjid, 0))
    FROM old JOIN pg_depend ON (classid, objid, deptype) = ('pg_class'::regclass, sequence, 'e') WHERE NOT is_shared;
$$;

-- The triggers that plainly give one of these keys the next value of a sequence, and so would undo its adoption.
CREATE OR REPLACE FUNCTION tool.counting_triggers(replaced record.column[]) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('trigger %I on %s sets %I from a sequence', tgname, relation::regclass, col)
    FROM unnest(replaced) AS key, tool.trigger_assignments(relation) AS it, CAST('\mnextval"?\s*\(' AS text) AS counts
    WHERE it.number = key.number AND tgenabled IN ('O', 'A') AND (statement ~* counts
        -- Or through a variable, or a function.
        OR EXISTS (
            SELECT FROM string_to_table(source, ';') AS other, regexp_match(other, '(?:(?<![.\w])(\w+)\s*:=|\minto\s+(\w+)\M(?!\.))', 'i') AS variable
            WHERE other ~* counts AND statement ~* format('(=|\mselect\M).*(?<![.\w])%s\M', coalesce(variable[1], variable[2], '\Z.')))
        OR EXISTS (
            SELECT FROM tool.written_calls(statement), tool.written_function(schema, name, cardinality(arguments), NULL) AS function
            WHERE tool.body(function) ~* counts))
    UNION
    -- The one in PostgreSQL's contrib.
    SELECT format('trigger %I on %s sets %I from a sequence', tgname, tgrelid::regclass, attname)
    FROM unnest(replaced) JOIN pg_attribute ON (attrelid, attnum) = (relation, number) JOIN pg_trigger ON tgrelid = relation
    JOIN pg_proc p ON p.oid = tgfoid
    WHERE prosrc = 'autoinc' AND tgenabled IN ('O', 'A') AND attname::text = ANY (string_to_array(encode(tgargs, 'escape'), '\000'));
$$;

-- Raises an error that names all that stands in the way.
CREATE OR REPLACE FUNCTION tool.refuse_obstacles(scope record.scope, is_online boolean) RETURNS void
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    dropped CONSTANT oid[] := scope.views
        || ARRAY(SELECT sequence FROM tool.old_sequences(scope.adopted, scope.replaced) WHERE NOT is_shared);
    problems text;
BEGIN
    PERFORM tool.require_pgedge_node(scope);
    PERFORM tool.refuse_citus_obstacles(scope, is_online) WHERE tool.involves_citus(scope);
    problems := tool.listing('cannot ' || scope.subject, ARRAY(
        SELECT problem FROM tool.obstacles(scope.narrow, scope.views) WHERE NOT (is_online AND spares_shadows)
        UNION SELECT tool.sequence_obstacles(scope.adopted, scope.replaced) ORDER BY 1));
    PERFORM tool.require(problems IS NULL, '0A000', rtrim(problems, '.'),
        'Nothing was changed. Remove or widen these by hand, run this again, and then put them back.');
    problems := tool.listing('cannot ' || scope.subject, ARRAY(SELECT tool.counting_triggers(scope.replaced) ORDER BY 1));
    PERFORM tool.require(problems IS NULL, '0A000', rtrim(problems, '.'),
        'Nothing was changed. Give the column that sequence as its default, take the assignment out of the trigger, and run this again.');
    PERFORM tool.refuse_implied_operators(scope.subject, tool.remade_objects(scope));

    problems := tool.listing('cannot ' || scope.subject, ARRAY(
        SELECT format('must be owner of %s, which belongs to %s', oid::regclass, relowner::regrole) FROM pg_class
        WHERE NOT pg_has_role(relowner, 'USAGE') AND oid IN (
            SELECT relation FROM unnest(scope.narrow || scope.replaced)
            UNION SELECT relation FROM tool.attachments(scope.narrow, scope.views)
            UNION SELECT unnest(dropped))
        UNION
        SELECT format('must be allowed to create %s again in its schema', oid::regclass) FROM pg_class
        WHERE oid = ANY (dropped) AND NOT has_schema_privilege(relnamespace, 'CREATE')
        ORDER BY 1));
    PERFORM tool.require(problems IS NULL, '42501', rtrim(problems, '.'),
        'Nothing was changed. Run this as a role that belongs to the owners of all objects involved.');
END
$$;
