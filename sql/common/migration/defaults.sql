-- A key's new default. One that issues snowflakes already keeps its call, its shard and all around them.

-- The layout that was asked for, or else the column's own. our.require_known_layouts() guards the last resort.
CREATE OR REPLACE FUNCTION our.target_layout(key our.column, layout api.snowflake_layout) RETURNS api.snowflake_layout
    LANGUAGE sql STABLE @inner@ AS $$
    SELECT coalesce(our.spelled(layout), our.layout_of(key), 'twitter');
$$;

-- A layout as a constant.
CREATE OR REPLACE FUNCTION our.layout_sql(layout api.snowflake_layout) RETURNS text
    LANGUAGE sql STABLE @inner@ AS $$
    SELECT quote_nullable(layout::text) || '::api.snowflake_layout';
$$;

-- Sets a key's default, which reaches all its children, and then gives back to each child what was its own.
CREATE OR REPLACE FUNCTION our.new_default_steps(key our.column, layout api.snowflake_layout)
    RETURNS TABLE (sql text, warning text, is_child boolean) LANGUAGE plpgsql STABLE @inner@ AS $$
DECLARE
    col CONSTANT name := (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number));
    former CONSTANT api.snowflake_layout := our.layout_of(key);
    target CONSTANT api.snowflake_layout := our.target_layout(key, layout);
    new_default CONSTANT text := coalesce(our.kept_default(key, layout),
        format('%s(%s)', 'api.snowflake_nextval', our.layout_sql(target)));
BEGIN
    sql := format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', key.relation::regclass, col, new_default);
    IF former OPERATOR(@extschema@.<>) target THEN
        warning := format('The layout of %s.%I changes from %s to %s. Pass that to the calls that read it.',
            key.relation::regclass, col, former, target);
    END IF;
    is_child := false;
    RETURN NEXT;
    RETURN QUERY SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s', child.relation::regclass, col, own), NULL, true
        FROM our.family(key) AS child, our.kept_default(child, layout) AS own WHERE own <> new_default;
END
$$;

-- A column's own default, in this layout if one is given; NULL unless it issues snowflakes, or if a function of the
-- user's names another layout.
CREATE OR REPLACE FUNCTION our.kept_default(key our.column, layout api.snowflake_layout) RETURNS text
    LANGUAGE sql STABLE @inner@ AS $$
    SELECT CASE
        WHEN our.issues(key, layout) THEN our.default_text(key)
        WHEN our.issues(key, NULL::api.snowflake_layout)
        THEN nullif(our.with_layout(our.default_text(key), our.spelled(layout)), our.default_text(key))
    END;
$$;

-- An expression as PostgreSQL prints it, with this layout in each call that issues a snowflake.
CREATE OR REPLACE FUNCTION our.with_layout(expression text, layout api.snowflake_layout) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @inner@ AS $$
DECLARE
    -- A literal; a name, with any parenthesis that follows; or one character.
    token_pattern CONSTANT text := $re$('[^']*'|(?:"[^"]*"|[\w$.])+\(?|.)$re$;
    token text;
    result text := '';
    depth integer := 0;     -- of brackets, from the start of a call of ours
    takes_shard boolean;
    arguments text[];
BEGIN
    FOR token IN SELECT hit[1] FROM regexp_matches(expression, token_pattern, 'g') AS hit LOOP
        IF depth = 0 THEN
            result := result || token;
            takes_shard := token = 'api.snowflake_nextval_for(';
            depth := (takes_shard OR token IN ('api.snowflake_nextval(', 'api.gen_snowflake('))::integer;
            arguments := ARRAY[''];
        ELSIF depth = 1 AND token = ',' THEN
            arguments := arguments || ''::text;
        ELSIF depth = 1 AND token = ')' THEN
            result := concat(result, CASE WHEN takes_shard THEN our.shard_argument(arguments, layout) END, our.layout_sql(layout), ')');
            depth := 0;
        ELSE
            depth := depth + CASE WHEN right(token, 1) IN ('(', '[') THEN 1 WHEN token IN (')', ']') THEN -1 ELSE 0 END;
            arguments[cardinality(arguments)] := arguments[cardinality(arguments)] || token;
        END IF;
    END LOOP;
    RETURN result;
END
$$;

-- What goes before the layout in a call of snowflake_nextval_for(). A constant shard must fit that layout.
CREATE OR REPLACE FUNCTION our.shard_argument(arguments text[], layout api.snowflake_layout) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @inner@ AS $$
DECLARE
    shard CONSTANT text := (
        SELECT regexp_replace(argument, '^ ?shard_id => ', '') FROM unnest(arguments) AS argument
        WHERE argument !~ '^ ?layout => ' LIMIT 1);
    number CONSTANT numeric := substring(shard FROM '^[('']*(\d+)[)'']*(?:::bigint)?$');
    shards CONSTANT bigint := (api.snowflake_layout_info(layout)).shards;
BEGIN
    PERFORM our.require(number IS NULL OR number < shards, '22003'::text,
        format('shard %s of the column''s default does not fit layout %s', number, layout),
        format('Nothing was changed. Choose a layout with more shards, or first give the default a shard below %s.', shards));
    RETURN shard || ', ';
END
$$;
