-- What a migration cannot fix. Each warning is made once for a whole request, however many keys it has.

-- All that a request leaves to the caller, most urgent first.
CREATE OR REPLACE FUNCTION tool.warnings(scope record.scope) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    retired oid[];
    shared oid[];
    warnings text[];
BEGIN
    SELECT coalesce(array_agg(sequence) FILTER (WHERE NOT is_shared), '{}'), coalesce(array_agg(sequence) FILTER (WHERE is_shared), '{}')
    INTO retired, shared FROM tool.old_sequences(scope.adopted, scope.replaced);

    warnings := ARRAY(SELECT tool.function_warnings(scope.narrow || scope.replaced, scope.views, retired || shared));
    IF scope.narrow || scope.replaced <> '{}' THEN
        warnings := warnings
            || tool.listing('These cast to a narrow integer beside the key, and will fail if a new key gets there',
                ARRAY(SELECT tool.narrowing_casts(scope)))
            || tool.listing('These narrow columns have no foreign key and stay as they are; '
                'call snowflake_widen() for any that hold this key', ARRAY(SELECT tool.loose_columns(scope.keys, scope.linked, true)))
            || tool.listing('These columns seem to hold this key, and would round or refuse one of 19 digits; change their type',
                ARRAY(SELECT tool.loose_columns(scope.keys, scope.linked, false) WHERE scope.new_keys <> '{}'));
    END IF;
    warnings := warnings
        || tool.listing('currval() will give the keys of other tables. These columns go on using the old sequence', ARRAY(
            SELECT DISTINCT format('%s.%I', attrelid::regclass, attname)
            FROM tool.sequence_uses(shared) JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
            WHERE (attrelid, attnum) NOT IN (SELECT * FROM unnest(scope.replaced)) ORDER BY 1))
        || ARRAY(SELECT tool.value_warnings(scope.new_keys))
        || CASE WHEN retired <> '{}' THEN 'The old sequence is dropped: nextval() and currval() of it will fail, and pg_get_serial_sequence() gives NULL.' END
        || tool.listing('Afterwards, run ALTER SUBSCRIPTION ... REFRESH PUBLICATION on the subscribers of these publications of all sequences',
            ARRAY(SELECT quote_ident(pubname) FROM pg_publication WHERE retired <> '{}' AND tool.publishes_sequences(oid) ORDER BY 1))
        || CASE WHEN retired || shared <> '{}' THEN 'A bare lastval(), as in PDO''s lastInsertId(), may silently give the '
            'value of another table''s sequence. Use INSERT ... RETURNING.' END
        || tool.unshared_warning(scope.new_keys) || tool.recompile_warning(scope) || tool.widening_warnings(scope.narrow);
    RETURN nullif(array_to_string(warnings, E'\n'), '');
END
$$;

-- The policies, defaults, checks, indexes, views and triggers that name a key's columns and cast something to a narrow integer.
CREATE OR REPLACE FUNCTION tool.narrowing_casts(scope record.scope) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH dependent AS MATERIALIZED (
        SELECT DISTINCT classid, objid FROM tool.dependents(scope.linked, scope.views)
    )
    SELECT pg_describe_object(classid, objid, 0) FROM dependent
    WHERE CASE classid::regclass::text
        WHEN 'pg_policy' THEN (
            SELECT concat(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) FROM pg_policy WHERE oid = objid)
        WHEN 'pg_attrdef' THEN (
            SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = objid AND (adrelid, adnum)::record.column <> ALL (scope.replaced))
        WHEN 'pg_constraint' THEN (SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE oid = objid AND contype = 'c' AND conislocal)
        WHEN 'pg_trigger' THEN (SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE oid = objid AND tgparentid = 0)
        WHEN 'pg_rewrite' THEN pg_get_ruledef(objid)
        WHEN 'pg_class' THEN pg_get_indexdef(objid)
    -- PostgreSQL prints every cast but that of a constant after a parenthesis, or as a call.
    END ~ '\)::(integer|smallint)\M|\mint[24]\('
    ORDER BY 1;
$$;

-- The words of a name in snake case or camel case, joined by _ and in lower case.
CREATE OR REPLACE FUNCTION tool.snake_case(name text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN lower(regexp_replace(name, '([[:lower:][:digit:]])([[:upper:]])', '\1_\2', 'g'));

-- The narrow columns that may hold these keys with no foreign key, likeliest first: the integers, or else those of other types.
CREATE OR REPLACE FUNCTION tool.loose_columns(keys record.column[], linked record.column[], integers boolean) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH spelling (name) AS (
        SELECT attname FROM unnest(linked) JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        UNION
        SELECT regexp_replace(relname, plural, singular) || glue || attname
        FROM unnest(keys) JOIN pg_attribute ON (attrelid, attnum) = (relation, number) JOIN pg_class c ON c.oid = attrelid,
            unnest(ARRAY['_', '']) AS glue, (VALUES ('$', ''), ('s$', ''), ('es$', ''), ('ies$', 'y')) AS endings (plural, singular)
    ), likely_name (name) AS MATERIALIZED (
        SELECT unnest(ARRAY[lower(name), tool.snake_case(name::text)]) FROM spelling
    ), narrow AS MATERIALIZED (
        SELECT attrelid, attnum, attname, lower(attname) AS name, string_to_array(tool.snake_case(attname::text), '_') AS words, type
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid,
            LATERAL (SELECT CASE typtype WHEN 'd' THEN format_type(tool.base_type(atttypid), typtypmod)
                ELSE format_type(atttypid, atttypmod) END) AS base (type),
            regexp_match(type, '^(?:numeric|character|character varying)\((\d+),?(-?\d+)?\)') AS size
        WHERE relkind IN ('r', 'p', 'f') AND c.oid >= 16384 AND NOT pg_is_other_temp_schema(relnamespace)
            AND attnum > 0 AND NOT attisdropped AND attinhcount = 0 AND attidentity = ''
            AND CASE WHEN integers THEN rtrim(type, '[]') IN ('smallint', 'integer')
                ELSE rtrim(type, '[]') IN ('real', 'double precision') OR size[1]::integer - coalesce(size[2]::integer, 0) < 19 END
    )
    SELECT format('%s.%I', attrelid::regclass, attname) FROM narrow, LATERAL (SELECT CASE
        WHEN name IN (SELECT name FROM likely_name) THEN 1
        -- The same after a prefix, as in last_visited_shop_id. A last word alone, such as id, says nothing.
        WHEN (SELECT bool_or(array_to_string(words[first:], '_') IN (SELECT name FROM likely_name))
            FROM generate_series(1, cardinality(words) - 1) AS first) THEN 1
        -- These hold the key of any table: a polymorphic association, or an audit trail.
        WHEN name ~ '^(object|row|record|entity)_?(id|pk)$' THEN 2
        WHEN name ~ '.id$' AND EXISTS (SELECT FROM pg_attribute sibling WHERE sibling.attrelid = narrow.attrelid
            AND lower(sibling.attname) IN (left(name, -2) || 'type', left(name, -2) || 'type_id')) THEN 2
        WHEN type LIKE '%[]' AND integers THEN 3
    END) AS guess (rank)
    WHERE rank IS NOT NULL AND (attrelid, attnum) NOT IN (SELECT relation, number FROM unnest(linked))
        AND NOT EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND conrelid = attrelid AND attnum = ANY (conkey))
        -- A counter of its own.
        AND tool.default_text((attrelid, attnum)::record.column) ~ '^\(*nextval\(' IS NOT TRUE
        AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, attrelid, 'e'))
        AND tool.can_see(attrelid)
    ORDER BY rank, 1;
$$;

-- Those of these columns by whose ranges TimescaleDB makes chunks.
CREATE OR REPLACE FUNCTION tool.dimensions(columns record.column[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    -- Only a superuser's view: anyone else's could run code as our caller.
    IF EXISTS (SELECT FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_roles r ON r.oid = relowner
        WHERE (nspname, relname) = ('timescaledb_information', 'dimensions') AND rolsuper AND has_schema_privilege(n.oid, 'USAGE'))
    THEN
        RETURN QUERY
            SELECT format('%s.%I', attrelid::regclass, attname)
            FROM unnest(columns) JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
            JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
            JOIN timescaledb_information.dimensions d ON (hypertable_schema, hypertable_name, column_name) = (nspname, relname, attname)
            WHERE d.integer_interval IS NOT NULL ORDER BY 1;
    END IF;
END
$$;

-- What the new, large values of these keys may break.
CREATE OR REPLACE FUNCTION tool.value_warnings(new_keys record.column[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    linked CONSTANT record.column[] := ARRAY(SELECT DISTINCT c FROM unnest(new_keys) AS key, tool.linked(key) AS c);
BEGIN
    RETURN QUERY SELECT 'Keys that came from a counter hold no time: snowflake_time() is NULL for them, and snowflake_within() passes them by. '
        'Keep created_at, or whichever column says when they were made.'
    WHERE EXISTS (SELECT FROM unnest(new_keys) AS key WHERE tool.layout_of(key) IS NULL);
    RETURN QUERY SELECT 'New keys jump by millions. A job that walks ranges of keys, or takes max(id) for a count, will miss rows '
        'or never end: have it go by id > last ORDER BY id LIMIT n.' WHERE new_keys <> '{}';
    RETURN NEXT tool.listing('These checks must let 19-digit keys pass', ARRAY(
        WITH RECURSIVE type (oid) AS (
            SELECT atttypid FROM unnest(linked) JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
            UNION SELECT typbasetype FROM type JOIN pg_type USING (oid) WHERE typtype = 'd'
        )
        SELECT format('%I on %s', conname, conrelid::regclass)
        FROM unnest(linked) JOIN pg_constraint ON conrelid = relation AND number = ANY (conkey)
        WHERE contype = 'c' AND conislocal
        UNION
        SELECT format('%I on domain %s', conname, contypid::regtype) FROM type JOIN pg_constraint ON contypid = type.oid
        WHERE contype = 'c' ORDER BY 1));
    RETURN NEXT tool.listing('These tables are partitioned by the key, and need partitions for the new IDs', ARRAY(
        SELECT DISTINCT partrelid::regclass::text
        FROM unnest(linked) JOIN pg_partitioned_table ON partrelid = relation AND number = ANY (partattrs)
        WHERE partstrat <> 'h' ORDER BY 1));
    RETURN NEXT tool.listing('These are TimescaleDB dimensions. Raise the chunk interval with '
        || 'set_chunk_time_interval() to about a day of IDs, or each new row will get a chunk of its own',
            ARRAY(SELECT tool.dimensions(linked)));
    RETURN NEXT tool.listing('These columns will no longer refuse values that an INSERT supplies', ARRAY(
        SELECT format('%s.%I', attrelid::regclass, attname)
        FROM unnest(new_keys) JOIN pg_attribute ON (attrelid, attnum) = (relation, number) WHERE attidentity = 'a' ORDER BY 1));
END
$$;

-- What widening columns may break.
CREATE OR REPLACE FUNCTION tool.widening_warnings(columns record.column[]) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT concat_ws(E'\n',
        'Widen the field in the application too. With a 32-bit model field, such as Django''s AutoField, '
            || 'lookups of new keys silently find nothing.',
        'Recycle your connection pools afterwards: '
            || 'prepared statements keep the old type of their parameters and results, and fail.',
        tool.listing('First run the rows of snowflake_subscriber_plan() on the subscribers of these publications', ARRAY(
            SELECT DISTINCT quote_ident(pubname) FROM pg_publication_tables
            WHERE format('%I.%I', schemaname, tablename) IN (SELECT relation::regclass::text FROM unnest(columns)) ORDER BY 1)))
    WHERE columns <> '{}';
$$;

-- The size of a rewrite, with all partitions and children. PostgreSQL 18 lets nobody rename an inherited constraint.
CREATE OR REPLACE FUNCTION tool.rewrite_warning(rewritten record.column) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT concat_ws(' ', format('This rewrites %s: %s with its indexes.', rewritten.relation::regclass,
            pg_size_pretty(sum(pg_total_relation_size(relation)))),
        CASE WHEN count(DISTINCT conname) > 1 AND bool_or(relispartition) THEN 'PostgreSQL gives the NOT NULL constraints of '
            'its partitions'' widened columns their parent''s name. The online way keeps theirs.' END)
    FROM tool.family(rewritten) JOIN pg_class c ON c.oid = relation
    LEFT JOIN pg_constraint ON (conrelid, contype, conkey[1]) = (relation, 'n', number);
$$;
