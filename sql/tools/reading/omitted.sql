-- Where 'twitter', the meaning of a layout that was left out, would be wrong. src/pg/planner/wrong_layout.rs has the same
-- rules for parsed queries.

-- Whether two layouts read the same time from a key.
CREATE OR REPLACE FUNCTION tool.times_agree(one api.snowflake_layout, other api.snowflake_layout) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @path@ AS $$
#variable_conflict use_column
BEGIN
    RETURN (SELECT (a.epoch_ms, a.tick_ms, a.shard_bits + a.sequence_bits) = (b.epoch_ms, b.tick_ms, b.shard_bits + b.sequence_bits)
        FROM api.snowflake_layout_info(one) a, api.snowflake_layout_info(other) b);
END
$$;

-- These layouts in words, for a hint. It is NULL if there is none, or if one of them reads like 'twitter'.
CREATE OR REPLACE FUNCTION tool.instead_of_twitter(layouts api.snowflake_layout[]) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @path@ AS $$
#variable_conflict use_column
BEGIN
    RETURN (
        SELECT string_agg(DISTINCT coalesce(quote_literal(layout::text), 'the layout of its default'), ' or ')
        FROM unnest(layouts) AS layout LEFT JOIN LATERAL api.snowflake_layout_info(layout) ON true
        HAVING bool_or((epoch_ms, tick_ms, shard_bits, sequence_bits, sequence_first) = (1288834974657, 1, 10, 12, false)) IS NOT TRUE);
END
$$;

-- What to pass, if the database has snowflake columns and all have other layouts.
CREATE OR REPLACE FUNCTION tool.layout_for_database() RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL SAFE @reader@ AS $$
#variable_conflict use_column
BEGIN
    -- The usual case needs no search.
    PERFORM FROM pg_depend
    WHERE (refclassid, classid) = ('pg_proc'::regclass, 'pg_attrdef'::regclass)
        AND refobjid IN ('api.snowflake_nextval(api.snowflake_layout)'::regprocedure, 'api.gen_snowflake(api.snowflake_layout)'::regprocedure)
        AND (SELECT pg_get_expr(adbin, 0) ~ '(nextval|snowflake)\((\)|\(?''twitter'')' AND relpersistence <> 't'
            FROM pg_attrdef d JOIN pg_class c ON c.oid = adrelid WHERE d.oid = objid)
    LIMIT 1;
    RETURN CASE WHEN NOT FOUND THEN tool.instead_of_twitter(ARRAY(SELECT layout FROM tool.key_columns())) END;
END
$$;

-- The columns that a view may be showing under this name, or else the column itself.
CREATE OR REPLACE FUNCTION tool.shown_columns(tbl oid, col name) RETURNS SETOF record.range_key
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 @reader@ AS $$
#variable_conflict use_column
DECLARE
    -- What stands before the alias, if the view gives one.
    parts CONSTANT text[] := string_to_array(replace(pg_get_viewdef(tbl), E'\n', ',') || ',', format(' AS %I,', col));
    source CONSTANT name := CASE WHEN cardinality(parts) > 1
        THEN (parse_ident(substring(parts[1] FROM '[ .]([[:alpha:]_][\w$]*|"[^"]+")$')))[1] ELSE col END;
    base_table oid;
BEGIN
    FOR base_table IN
        SELECT DISTINCT base.attrelid FROM pg_rewrite r
        JOIN pg_attribute own ON (own.attrelid, own.attname, own.atthasdef) = (tbl, col, false)
        JOIN pg_depend ON (classid, objid, refclassid) = (r.tableoid, r.oid, 'pg_class'::regclass) AND refobjid <> tbl
        JOIN pg_attribute base ON (base.attrelid, base.attnum, base.attname) = (refobjid, refobjsubid, source)
        WHERE (ev_class, rulename) = (tbl, '_RETURN')
    LOOP
        RETURN QUERY SELECT * FROM tool.shown_columns(base_table, source);
    END LOOP;
    IF NOT FOUND THEN
        RETURN QUERY SELECT ((attrelid, attnum, NULL, NULL, NULL, NULL)::record.range_key).*
        FROM pg_attribute WHERE (attrelid, attname) = (tbl, col);
    END IF;
END
$$;

-- The columns of other layouts that a piece of code reads or compares with no layout. Text does not say for certain what
-- a name means. So it counts only if it has another layout in each table that it could belong to: this one, and those that are named.
CREATE OR REPLACE FUNCTION tool.misread_columns(source text, own_table oid) RETURNS TABLE (col text, layout text)
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 @reader@ AS $$
#variable_conflict use_column
DECLARE
    word CONSTANT text := $re$(?:[[:alpha:]_][\w$]*|"[^"]+")$re$;
    reference CONSTANT text := format('((?:%1$s\.)?%1$s)', word);
    parts text[];
    names name[];
    sources text[];
BEGIN
    FOR parts IN
        SELECT DISTINCT parse_ident(written[1]) FROM tool.layout_uses(source) AS use, LATERAL (SELECT CASE kind
            WHEN 'reads' THEN regexp_match(id, format('^(?:min|max)?[ (]*%s(?:[ )]|::\w+)*$', reference), 'i')
            ELSE coalesce(regexp_match(before, format('[ (,]%s(?:::\w+)? *(?:[<>]=?|=| between| between \S+ and)[ (]*(?:select +)?$', reference), 'i'),
                regexp_match(after, format('^ *(?:[<>]=?|=) *%s(?![\w$.(])', reference)))
        END) AS found (written)
        WHERE use.layout IS NULL AND kind IN ('reads', 'makes') AND written IS NOT NULL
    LOOP
        col := parts[cardinality(parts)];
        -- The names as PostgreSQL would read them.
        names := ARRAY(SELECT (parse_ident(hit[1]))[1] FROM regexp_matches(source, format('(%s)', word), 'g') AS hit);
        CONTINUE WHEN EXISTS (SELECT FROM generate_subscripts(names, 1) AS at WHERE (names[at - 1], names[at]) = ('as', col::name));
        -- A qualifier is a table's name, or follows that as its alias.
        sources := ARRAY(
            SELECT tool.instead_of_twitter(ARRAY(
                SELECT tool.default_layouts(relation, number) FROM tool.key_sources(shown)))
            FROM unnest(ARRAY(
                SELECT c.oid FROM pg_class c JOIN pg_attribute ON (attrelid, attname) = (c.oid, col::name)
                WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND c.oid IN (
                    SELECT own_table UNION
                    SELECT named.oid FROM generate_subscripts(names, 1) AS at JOIN pg_class named ON named.relname = names[at]
                    WHERE cardinality(parts) = 1 OR parts[1]::name IN (names[at], names[at + 1 + (names[at + 1] = 'as')::integer]))
            )) AS tbl, tool.shown_columns(tbl, col::name) AS shown);
        -- A table that is being made has its default only in this text.
        sources := sources || ARRAY(
            SELECT tool.instead_of_twitter(ARRAY(SELECT tool.written_layouts(definition[2])))
            FROM regexp_matches(source, format('[(,]\s*(%s)\s+bigint\M[^,]*\mdefault\s((?:[^,(]|\((?:[^()]|\([^()]*\))*\))*)', word), 'gi') AS definition
            WHERE (parse_ident(definition[1]))[1] = col);
        layout := sources[1];
        IF sources <> '{}' AND array_position(sources, NULL) IS NULL THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;
