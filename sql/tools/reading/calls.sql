-- Reading code as text. It is the only way into a function whose body is a string, and it runs nothing of a user's.

-- The calls in a piece of code, with the text that stands next to each. The schema is NULL unless it is written.
CREATE OR REPLACE FUNCTION tool.written_calls(source text)
    RETURNS TABLE (schema text, name text, is_ours boolean, arguments text[], before text, after text)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 3 @path@ AS $$
#variable_conflict use_column
DECLARE
    word CONSTANT text := $re$(?:[[:alpha:]_][\w$]*|(?:"[^"]+")+)$re$;
    -- A comment; a literal; a name, with any parenthesis that follows; or one character.
    token_pattern CONSTANT text := format($re$(--[^\n]*|/\*(?:[^*]|\*(?!/))*\*/|\s+)|('[^']*'|(?:%1$s\.)?%1$s(?:\s*\()?|.)$re$, word);
    tokens CONSTANT text[] := ARRAY(SELECT coalesce(hit[2], ' ') FROM regexp_matches(left(source, 100000), token_pattern, 'g') AS hit);
    parts text[];
    depth integer;
BEGIN
    FOR start IN 1..cardinality(tokens) LOOP
        CONTINUE WHEN right(tokens[start], 1) <> '(' OR tokens[start] = '(';
        parts := parse_ident(left(tokens[start], -1));
        name := parts[cardinality(parts)];
        schema := parts[cardinality(parts) - 1];
        is_ours := schema IS NULL OR schema = (parse_ident('@extschema@'))[1];
        arguments := ARRAY[''];
        depth := 1;
        FOR place IN start + 1..cardinality(tokens) LOOP
            depth := depth + CASE WHEN right(tokens[place], 1) IN ('(', '[') THEN 1 WHEN tokens[place] IN (')', ']') THEN -1 ELSE 0 END;
            IF depth = 0 THEN
                arguments := CASE WHEN btrim(arguments[1]) = '' THEN '{}' ELSE arguments END;
                before := array_to_string(tokens[start - 20:start - 1], '');
                after := array_to_string(tokens[place + 1:place + 20], '');
                RETURN NEXT;
                EXIT;
            ELSIF depth = 1 AND tokens[place] = ',' THEN
                arguments := arguments || ''::text;
            ELSE
                arguments[cardinality(arguments)] := arguments[cardinality(arguments)] || tokens[place];
            END IF;
        END LOOP;
    END LOOP;
END
$$;

-- The argument that has this name, or else this place.
CREATE OR REPLACE FUNCTION tool.written_argument(arguments text[], name text, place integer) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @path@ AS $$
#variable_conflict use_column
DECLARE
    naming CONSTANT text := '^ *"?(\w+)"? *(?:=>|:=)';
BEGIN
    FOR at IN 1..cardinality(arguments) LOOP
        IF coalesce(lower(substring(arguments[at] FROM naming)) = name, at = place) THEN
            RETURN btrim(regexp_replace(arguments[at], naming, ''));
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

-- The calls of ours that take a layout. Each issues IDs, reads one, makes one from a time, or does something else.
CREATE OR REPLACE FUNCTION tool.layout_uses(source text)
    RETURNS TABLE (name text, kind text, id text, layout text, before text, after text)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 2 @path@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT name, kind, tool.written_argument(arguments, 'id', 1), tool.written_argument(arguments, 'layout', place), before, after
        FROM tool.written_calls(source) JOIN (VALUES
            ('snowflake_nextval', 'issues', 1), ('gen_snowflake', 'issues', 1), ('snowflake_nextval_for', 'issues', 2),
            ('snowflake_nextvals', 'issues', 2), ('snowflake_time', 'reads', 2), ('snowflake_shard', 'reads', 2),
            ('snowflake_decode', 'reads', 2), ('snowflake_within', 'reads', 4), ('snowflake_min_id', 'makes', 2),
            ('snowflake_max_id', 'makes', 2), ('snowflake_make', 'makes', 4), ('snowflake_backfill', 'makes', 3),
            ('snowflake_make_shard', 'other', 3), ('snowflake_advance', 'other', 2), ('snowflake_assert_after', 'other', 2)
        ) AS taker (name, kind, place) USING (name) WHERE is_ours;
END
$$;

-- Whether a function is a user's, and has a body that can be read.
CREATE OR REPLACE FUNCTION tool.is_users(function pg_proc) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE @reader@ AS $$
#variable_conflict use_column
BEGIN
    -- Users' objects have OIDs from 16384 on.
    RETURN function.oid >= 16384
        AND (SELECT lanname IN ('sql', 'plpgsql') FROM pg_language WHERE oid = function.prolang)
        AND function.pronamespace <> '@tools@'::regnamespace
        AND NOT (function.pronamespace = '@extschema@'::regnamespace AND function.proname = ANY ('@routines@'::name[]));
END
$$;

-- The user's function that a call means: the only one that fits, or else the one in the schema of the code around it.
CREATE OR REPLACE FUNCTION tool.written_function(schema text, name text, argument_count integer, near oid) RETURNS SETOF pg_proc
    LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1 @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        SELECT (function).* FROM (
            SELECT p, count(*) OVER () FROM pg_proc p
            WHERE proname = name::name AND argument_count BETWEEN pronargs - pronargdefaults AND pronargs
                AND (schema IS NULL OR pronamespace = to_regnamespace(quote_ident(schema)))
        ) AS fitting (function, rivals)
        WHERE (rivals = 1 OR schema IS NOT NULL OR (function).pronamespace = near) AND tool.is_users(function);
END
$$;

-- A function's body.
CREATE OR REPLACE FUNCTION tool.body(function pg_proc) RETURNS text LANGUAGE sql STABLE STRICT PARALLEL SAFE @reader@ AS $$
    SELECT coalesce(pg_get_function_sqlbody(function.oid), function.prosrc);
$$;

-- The statements by which a table's triggers set a column of a new row.
CREATE OR REPLACE FUNCTION tool.trigger_assignments(relation oid)
    RETURNS TABLE (tgname name, tgenabled "char", number smallint, col name, statement text, source text)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tgname, tgenabled, attnum, attname, statement, source
    FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid, regexp_replace(prosrc, '--[^\n]*|/\*([^*]|\*(?!/))*\*/', '', 'g') AS source,
        string_to_table(source, ';') AS statement,
        regexp_match(statement, '(?:(?:^|\m(?:begin|then|else|loop)\M)\s*new\.([[:alpha:]_]\w*|"[^"]+")\s*:?=|into\s+(?:strict\s+)?new\.([[:alpha:]_]\w*|"[^"]+"))', 'i') AS target,
        pg_attribute
    -- Those three bits are ROW, BEFORE and INSERT.
    WHERE tgrelid = relation AND tgtype & 7 = 7 AND tgparentid = 0 AND target IS NOT NULL
        AND attrelid = tgrelid AND attname = (parse_ident(coalesce(target[1], target[2])))[1]::name;
$$;
