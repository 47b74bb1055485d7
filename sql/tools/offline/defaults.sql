-- A key's new default. One that issues snowflakes already keeps its call, its shard and all around them.

-- The layout that was asked for, or else the column's own. tool.require_known_layouts() guards the last resort.
CREATE OR REPLACE FUNCTION tool.target_layout(key record.column, layout api.snowflake_layout) RETURNS api.snowflake_layout
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT coalesce(tool.spelled(layout), tool.layout_of(key), 'twitter');
$$;

-- A layout as a constant.
CREATE OR REPLACE FUNCTION tool.layout_sql(layout api.snowflake_layout) RETURNS text
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT quote_nullable(layout::text) || '::api.snowflake_layout';
$$;

-- Sets a key's default, which reaches all its children, and then gives back to each child what was its own.
CREATE OR REPLACE FUNCTION tool.new_default_steps(key record.column, layout api.snowflake_layout)
    RETURNS TABLE (sql text, warning text, is_child boolean) LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
DECLARE
    col CONSTANT name := (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number));
    former CONSTANT api.snowflake_layout := tool.layout_of(key);
    target CONSTANT api.snowflake_layout := tool.target_layout(key, layout);
    -- Several ORMs take any default with "nextval" in it for a sequence's.
    new_default CONSTANT text := coalesce(tool.kept_default(key, layout),
        format('%s(%s)', 'api.gen_snowflake', tool.layout_sql(target)));
BEGIN
    sql := format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', key.relation::regclass, col, new_default);
    IF former OPERATOR(@extschema@.<>) target THEN
        warning := format('The layout of %s.%I changes from %s to %s. Pass that to the calls that read it.',
            key.relation::regclass, col, former, target);
    END IF;
    is_child := false;
    RETURN NEXT;
    RETURN QUERY SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s', child.relation::regclass, col, own), NULL, true
        FROM tool.family(key) AS child, tool.kept_default(child, layout) AS own WHERE own <> new_default;
END
$$;

-- A column's own default, in this layout if one is given; NULL unless it issues snowflakes, or if a function of the
-- user's names another layout.
CREATE OR REPLACE FUNCTION tool.kept_default(key record.column, layout api.snowflake_layout) RETURNS text
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT CASE
        WHEN tool.issues(key, layout) THEN tool.default_text(key)
        WHEN tool.issues(key, NULL)
        THEN nullif(tool.with_layout(tool.default_text(key), tool.spelled(layout)), tool.default_text(key))
    END;
$$;

-- An expression as PostgreSQL prints it, with this layout in each call that issues a snowflake.
CREATE OR REPLACE FUNCTION tool.with_layout(expression text, layout api.snowflake_layout) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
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
            result := concat(result, CASE WHEN takes_shard THEN tool.shard_argument(arguments, layout) END, tool.layout_sql(layout), ')');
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
CREATE OR REPLACE FUNCTION tool.shard_argument(arguments text[], layout api.snowflake_layout) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    shard CONSTANT text := (
        SELECT regexp_replace(argument, '^ ?shard_id => ', '') FROM unnest(arguments) AS argument
        WHERE argument !~ '^ ?layout => ' LIMIT 1);
    number CONSTANT numeric := substring(shard FROM '^[('']*(\d+)[)'']*(?:::bigint)?$');
    shards CONSTANT bigint := (api.snowflake_layout_info(layout)).shards;
BEGIN
    PERFORM tool.require(number IS NULL OR number < shards, '22003',
        format('shard %s of the column''s default does not fit layout %s', number, layout),
        format('Nothing was changed. Choose a layout with more shards, or first give the default a shard below %s.', shards));
    RETURN shard || ', ';
END
$$;
