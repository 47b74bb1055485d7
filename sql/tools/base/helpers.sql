-- Names, and small questions to the catalogs.

-- The quoted name of a relation, always with its schema.
CREATE OR REPLACE FUNCTION tool.name(relation oid) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE @reader@ AS $$
    SELECT (pg_identify_object('pg_class'::regclass, relation, 0)).identity;
$$;

-- A free, quoted name in the schema of a relation, made from its name.
CREATE OR REPLACE FUNCTION tool.name_beside(relation oid, suffix text) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
DECLARE
    model CONSTANT text[] := parse_ident(tool.name(relation));
    stem text := model[2];
    ending text := suffix;
    tries integer := 1;
    candidate text;
BEGIN
    LOOP
        -- Shorten the stem, as PostgreSQL would cut off the ending.
        WHILE stem <> '' AND octet_length(stem || ending) > 63 LOOP
            stem := left(stem, -1);
        END LOOP;
        candidate := format('%I.%I', model[1], stem || ending);
        EXIT WHEN to_regclass(candidate) IS NULL AND to_regtype(candidate) IS NULL;
        tries := tries + 1;
        ending := suffix || '_' || tries;
    END LOOP;
    RETURN candidate;
END
$$;

-- Finds a column by a name as people type it.
CREATE OR REPLACE FUNCTION tool.find_column(tbl regclass, col name) RETURNS record.column
    LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
DECLARE
    trimmed CONSTANT text := btrim(col, E' \t\r\n');
    number smallint;
BEGIN
    -- The exact name first; then the name as SQL would read it, so that ' ID ' and '"Id"' work too.
    SELECT attnum INTO number FROM pg_attribute
    WHERE attrelid = tbl AND attnum > 0 AND NOT attisdropped AND (attname = col OR quote_ident(attname) IN (trimmed, lower(trimmed)))
    ORDER BY attname = col DESC LIMIT 1;
    IF NOT FOUND THEN
        PERFORM tool.require_visible(tbl);
        RAISE undefined_column USING MESSAGE = format('column "%s" of %s does not exist', col, tbl),
            HINT = format('Its columns are %s.', tool.column_list(tbl));
    END IF;
    RETURN (tbl::oid, number);
END
$$;

-- The quoted names of a relation's columns.
CREATE OR REPLACE FUNCTION tool.column_list(relation oid) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped;
$$;

-- The type under any domains.
CREATE OR REPLACE FUNCTION tool.base_type(type oid) RETURNS regtype
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE @reader@ AS $$
#variable_conflict use_column
DECLARE
    base CONSTANT oid := (SELECT typbasetype FROM pg_type WHERE oid = type);
BEGIN
    RETURN CASE base WHEN 0 THEN type::regtype ELSE tool.base_type(base) END;
END
$$;

-- What depends on a relation or on its columns. This is always one index probe; in a join, the planner
-- often picks pg_depend's other index.
CREATE OR REPLACE FUNCTION tool.needing(relation oid) RETURNS SETOF pg_depend
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 5 @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT * FROM pg_depend WHERE (refclassid, refobjid) = ('pg_class'::regclass, relation);
END
$$;

-- What a column's default depends on, by one probe likewise.
CREATE OR REPLACE FUNCTION tool.default_needs(relation oid, number smallint) RETURNS SETOF pg_depend
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT * FROM pg_depend
        WHERE (classid, objid) = ('pg_attrdef'::regclass, (SELECT oid FROM pg_attrdef WHERE (adrelid, adnum) = (relation, number)));
END
$$;

-- The text of a column's default, or else of its domain's.
CREATE OR REPLACE FUNCTION tool.default_text(key record.column) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN (
        -- Given a table, pg_get_expr() would lock it. Only a generated column needs one.
        SELECT pg_get_expr(coalesce(adbin, typdefaultbin), 0)
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE (attrelid, attnum) = (key.relation, key.number) AND attgenerated = '');
END
$$;

-- The names in a piece of code, in lower case, and whether a parenthesis follows.
CREATE OR REPLACE FUNCTION tool.words(source text) RETURNS TABLE (word text, is_call boolean)
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE @path@ AS $$
    SELECT DISTINCT found[1], found[2] IS NOT NULL
    FROM unnest(ARRAY['([\w$]+)(\s*\()?', '"([^"]+)"(\s*\()?']) AS pattern, regexp_matches(lower(source), pattern, 'g') AS found;
$$;

-- A sentence that lists items, or NULL for none.
CREATE OR REPLACE FUNCTION tool.listing(heading text, items text[]) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN items <> '{}' THEN heading || ': ' || array_to_string(items[1:100], '; ')
        || CASE WHEN cardinality(items) > 100 THEN '; and ' || (cardinality(items) - 100)::text || ' more.' ELSE '.' END END;

-- A short stand-in for a text.
CREATE OR REPLACE FUNCTION tool.digest(whole text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN to_hex(hashtextextended(whole COLLATE "C", 0));

-- The routines of snowflake_id, in both places.
CREATE OR REPLACE FUNCTION tool.routines() RETURNS SETOF oid LANGUAGE sql STABLE @reader@ AS $$
    SELECT core.routines()
    UNION SELECT oid FROM pg_proc WHERE pronamespace = '@tools@'::regnamespace AND starts_with(proname, '_snowflake_');
$$;

-- Runs these statements.
CREATE OR REPLACE FUNCTION tool.execute_all(statements text[]) RETURNS void LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    one text;
BEGIN
    FOREACH one IN ARRAY statements LOOP
        EXECUTE one;
    END LOOP;
END
$$;
