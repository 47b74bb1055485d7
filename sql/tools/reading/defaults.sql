-- The layouts that a default issues IDs in, also through the user's functions. NULL stands for one that is no constant.

-- The value of whole numbers and the four operations, or NULL. No name is left in what it executes.
CREATE OR REPLACE FUNCTION tool.constant_number(expression text) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE @reader@ AS $$
DECLARE
    bare CONSTANT text := regexp_replace(expression, $re$'|:: *(bigint|integer|smallint|int[248]?)\M$re$, '', 'gi');
    number bigint;
BEGIN
    IF bare ~ '^[-+*/() 0-9]{1,200}$' AND bare !~ '--|/\*' THEN
        EXECUTE 'SELECT ' || regexp_replace(bare, '[0-9]+', '\&::bigint', 'g') INTO number;
    END IF;
    RETURN number;
END
$$;

-- The fields that a call of snowflake_layout() or snowflake_layout_since() gives, as JSON. A time must name its zone.
CREATE OR REPLACE FUNCTION tool.constant_fields(constructor text, arguments text[]) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE @reader@ AS $$
    SELECT jsonb_object_agg(CASE place WHEN 1 THEN 'epoch_ms' ELSE field END, CASE field
        WHEN 'epoch' THEN to_jsonb(floor(1000 * extract(epoch FROM substring(lower(argument) FROM
            $re$^[( ]*(?:timestamptz *)?'([^']*(?:z|utc|:\d\d[.\d]* ?[-+][\d:]+))'(?:[) ]|::timestamptz|::timestamp with time zone)*\Z$re$
        )::timestamptz)))
        WHEN 'sequence_first' THEN to_jsonb(substring(lower(argument) FROM '^(true|false)$')::boolean)
        ELSE to_jsonb(tool.constant_number(argument))
    END)::text
    FROM unnest(ARRAY[CASE constructor WHEN 'snowflake_layout' THEN 'epoch_ms' ELSE 'epoch' END,
            'time_bits', 'shard_bits', 'sequence_bits', 'tick_ms', 'datacenter_bits', 'sequence_first']) WITH ORDINALITY AS f (field, place),
        tool.written_argument(arguments, field, place::integer) AS argument
    WHERE argument IS NOT NULL;
$$;

-- The value of a literal, of a constructor's call with constants, or of an IMMUTABLE function that only returns one of these.
CREATE OR REPLACE FUNCTION tool.constant_layout(expression text, near oid, depth integer) RETURNS api.snowflake_layout
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE @reader@ AS $$
#variable_conflict use_column
DECLARE
    closing CONSTANT text := $re$(?:[\s)]|::\s*(?:(?:\w+|"[^"]+")\.)?"?(?:snowflake_layout|text|varchar|character varying)"?)*\Z$re$;
    only_returns CONSTANT text := '^\s*(?:begin\s+(?:atomic\s+)?)?(?:select|return)\M([^;]*);?\s*(?:end;?\s*)?$';
    spelling text := (regexp_match(expression, $re$^[\s(]*'([^']*)'$re$ || closing, 'i'))[1];
    call record;
BEGIN
    IF spelling = 'twitter' THEN
        RETURN spelling;
    ELSIF spelling IS NULL THEN
        SELECT * INTO call FROM tool.written_calls(expression) WHERE before ~ '^[ (]*$' AND after ~* ('^' || closing) LIMIT 1;
        IF (call.is_ours AND call.name IN ('snowflake_layout', 'snowflake_layout_since')) IS NOT TRUE THEN
            RETURN (
                SELECT tool.constant_layout(regexp_replace(result[1], '\sas\s+("[^"]+"|\w+)\s*$', '', 'i'), pronamespace, depth + 1)
                FROM tool.written_function(call.schema, call.name, 0, near) AS function,
                    regexp_match(regexp_replace(tool.body(function), '--[^\n]*', '', 'g'), only_returns, 'i') AS result
                WHERE provolatile = 'i' AND pronargs = 0 AND depth < 4 LIMIT 1);
        END IF;
    END IF;
    BEGIN
        IF spelling IS NULL THEN
            spelling := tool.constant_fields(call.name, call.arguments);
        END IF;
        RETURN tool.spelled(spelling::api.snowflake_layout);
    EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation THEN
        -- One default with an invalid layout must not hide the state of all others.
        RETURN NULL;
    END;
END
$$;

-- Whether a user's function could hand on an ID.
CREATE OR REPLACE FUNCTION tool.may_return_id(function pg_proc) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE @reader@ AS $$
BEGIN
    RETURN tool.base_type(function.prorettype)::text IN ('bigint', 'numeric', 'text', 'character varying')
        AND function.prorettype <> 'api.snowflake_layout'::regtype;
END
$$;

-- The layout of each call that issues IDs, in a piece of code and in the functions that it calls.
CREATE OR REPLACE FUNCTION tool.written_layouts(source text) RETURNS SETOF api.snowflake_layout
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        WITH RECURSIVE code (body, near, depth) AS (
            SELECT source COLLATE "C", 0::oid, 0
            UNION
            SELECT tool.body(function), pronamespace, depth + 1
            FROM code, tool.written_calls(body), tool.written_function(schema, name, cardinality(arguments), near) AS function
            WHERE depth < 4 AND tool.may_return_id(function)
        ), spelled AS (
            SELECT DISTINCT tool.constant_layout(coalesce(layout, quote_literal('twitter'::text)), near, 0)::text AS spelling
            FROM code, tool.layout_uses(body) WHERE kind = 'issues'
        )
        SELECT spelling::api.snowflake_layout FROM spelled;
END
$$;
