-- Layouts, as src/core/layout/ reads and writes them.
--
-- Throughout this folder, a public function is a thin one that is not STRICT. The planner inlines it, and so
-- turns a constant layout into a core.spec once, not for each row.
--
-- A default or an index may call these for a role that has no USAGE on our schema. So what they call has a
-- parsed body, names nothing of ours, or runs below a definer.

-- A type has no OR REPLACE.
DO $$
BEGIN
    IF to_regtype('api.snowflake_layout') IS NULL THEN
        -- A CHECK would keep the planner from reading a layout once for the whole query.
        CREATE DOMAIN api.snowflake_layout AS text;
        CREATE TYPE core.spec AS (
            epoch_ms bigint, time_bits integer, shard_bits integer, sequence_bits integer, tick_ms integer,
            datacenter_bits integer, sequence_first boolean
        );
    END IF;
END
$$;
COMMENT ON DOMAIN api.snowflake_layout IS 'how time, shard and sequence are packed into a bigint';

-- A named layout. Stored IDs depend on these: never change one.
CREATE OR REPLACE FUNCTION core.preset(name text) RETURNS core.spec
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    -- Constructors, as a row literal would be stored with the version of its type, which an upgrade may change.
    RETURN CASE name
        WHEN 'twitter' THEN (1288834974657, 41, 10, 12, 1, 5, false)::core.spec
        WHEN 'discord' THEN (1420070400000, 41, 10, 12, 1, 5, false)::core.spec
        WHEN 'instagram' THEN (1314220021721, 40, 13, 10, 1, 0, false)::core.spec
        WHEN 'sonyflake' THEN (1409529600000, 39, 16, 8, 10, 0, true)::core.spec
        WHEN 'mastodon' THEN (0, 47, 0, 16, 1, 0, false)::core.spec
        WHEN 'pgedge' THEN (1672531200000, 41, 10, 12, 1, 0, false)::core.spec
        WHEN 'js53' THEN (1288834974657, 41, 5, 7, 1, 0, false)::core.spec
    END;

-- The names of the presets.
CREATE OR REPLACE FUNCTION core.preset_names() RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE @path@
    RETURN '{twitter,discord,instagram,sonyflake,mastodon,pgedge,js53}'::text[];

-- The one way in which a layout is written.
CREATE OR REPLACE FUNCTION core.spelling(spec core.spec) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN coalesce(
        (SELECT name FROM unnest(core.preset_names()) AS name WHERE core.preset(name) = spec),
        row_to_json(spec)::text);

-- Raises an error unless the fields make a layout.
CREATE OR REPLACE FUNCTION core.checked(spec core.spec) RETURNS core.spec
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @pinned@ AS $$
DECLARE
    bits CONSTANT bigint := spec.time_bits::bigint + spec.shard_bits + spec.sequence_bits;
    fault CONSTANT text := CASE
        WHEN NOT spec IS NOT NULL THEN 'a field is null'
        WHEN spec.time_bits NOT BETWEEN 1 AND 63 THEN format('time_bits is %s, not from 1 to 63', spec.time_bits)
        WHEN spec.shard_bits NOT BETWEEN 0 AND 31 THEN format('shard_bits is %s, not from 0 to 31', spec.shard_bits)
        WHEN spec.sequence_bits NOT BETWEEN 0 AND 21 THEN format('sequence_bits is %s, not from 0 to 21', spec.sequence_bits)
        WHEN spec.datacenter_bits NOT BETWEEN 0 AND spec.shard_bits
            THEN format('datacenter_bits is %s, not from 0 to %s', spec.datacenter_bits, spec.shard_bits)
        WHEN bits > 63 THEN format('it has %s bits', bits)
        WHEN spec.tick_ms NOT IN (1, 10, 100, 1000) THEN format('tick_ms is %s', spec.tick_ms)
        WHEN spec.epoch_ms NOT BETWEEN 0 AND 253402300799999
            THEN format('epoch_ms %s is not in the years 1970 to 9999', spec.epoch_ms)
        WHEN spec.epoch_ms % nullif(spec.tick_ms, 0) <> 0
            THEN format('tick_ms %s does not divide epoch_ms %s', spec.tick_ms, spec.epoch_ms)
    END;
BEGIN
    IF fault IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'invalid snowflake layout: ' || fault,
            HINT = 'A layout has at most 63 bits, of which at most 31 are shard and 21 sequence, '
                'and a tick of 1, 10, 100 or 1000 ms that divides its epoch.';
    END IF;
    RETURN spec;
END
$$;

-- Whether the session has the settings that a dump gives it. A restore must load whole, so it is refused no layout.
CREATE OR REPLACE FUNCTION core.is_restoring() RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
    RETURN current_setting('check_function_bodies') = 'off' AND current_setting('row_security') = 'off';

-- Raises an error if the epoch is one of 1973 to 2286 in seconds.
CREATE OR REPLACE FUNCTION core.in_milliseconds(spec core.spec, is_restoring boolean) RETURNS core.spec
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @pinned@ AS $$
BEGIN
    IF spec.epoch_ms BETWEEN 100000000 AND 9999999999 AND NOT is_restoring THEN
        RAISE invalid_parameter_value USING MESSAGE = format('epoch_ms %s looks like seconds: pass %s000', spec.epoch_ms, spec.epoch_ms),
            HINT = format('If stored IDs were made with this epoch, keep it, and write the layout in full: %L.', row_to_json(spec));
    END IF;
    RETURN spec;
END
$$;

-- What is wrong with the form of a layout in JSON, if anything.
CREATE OR REPLACE FUNCTION core.json_fault(source text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @pinned@ AS $$
DECLARE
    gap CONSTANT text := '[ \t\r\n]*';
    pair CONSTANT text := format('%1$s"[a-z_0-9]{1,60}"%1$s:%1$s(0|-?[1-9][0-9]*|true|false)%1$s', gap);
BEGIN
    IF octet_length(source) > 1024 THEN
        RETURN 'it is over 1024 bytes long';
    END IF;
    -- Catching the error of a cast would need a subtransaction, which a parallel query cannot have.
    IF source !~ format('^\{(%1$s(,%1$s)*|%2$s)\}$', pair, gap) THEN
        RETURN 'it is not a JSON object of whole numbers and booleans';
    END IF;
    RETURN (
        SELECT min(CASE
            WHEN bits IS NULL THEN format('unknown field `%s`', key)
            WHEN value IS NULL THEN CASE key WHEN 'epoch_ms' THEN 'missing field `epoch_ms`' END
            WHEN times > 1 THEN format('duplicate field `%s`', key)
            WHEN (value IN ('true', 'false')) <> (bits = 1) THEN format('`%s` has the wrong type', key)
            WHEN bits > 1 AND abs(value::numeric + 0.5) > 2::numeric ^ (bits - 1) THEN format('`%s` is out of range', key)
        END)
        FROM (SELECT *, count(*) OVER (PARTITION BY key) AS times FROM json_each_text(source::json)) AS given
        FULL JOIN (VALUES ('epoch_ms', 64), ('time_bits', 32), ('shard_bits', 32), ('sequence_bits', 32), ('tick_ms', 32),
            ('datacenter_bits', 32), ('sequence_first', 1)) AS field (key, bits) USING (key));
END
$$;

-- Reads a layout as people type it.
CREATE OR REPLACE FUNCTION core.parse(typed text) RETURNS core.spec
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @pinned@ AS $$
DECLARE
    -- Trimming takes many times the text's size in memory.
    trimmed CONSTANT text := btrim(CASE WHEN octet_length(typed) > 10000000 THEN left(typed, 40) || '...' ELSE typed END,
        E' \t\r\n\f\013');
    source CONSTANT text := lower(left(trimmed, 1025) COLLATE "C");
    fault text;
    spec core.spec;
BEGIN
    IF NOT starts_with(source, '{') THEN
        PERFORM core.require(source = ANY (core.preset_names()), '22P02'::text,
            format('unknown snowflake layout "%s"', left(trimmed, 40)), format(
                'The presets are %s. Build others with snowflake_layout().',
                array_to_string(core.preset_names(), ', ')));
        RETURN core.preset(source);
    END IF;
    fault := core.json_fault(source);
    PERFORM core.require(fault IS NULL, '22P02'::text, 'invalid snowflake layout: ' || fault,
        'Give a preset''s name, or a JSON object with epoch_ms and any of '
        'time_bits, shard_bits, sequence_bits, tick_ms, datacenter_bits and sequence_first.'::text);
    spec := core.checked(json_populate_record('(,41,10,12,1,0,f)'::core.spec, source::json));
    -- With all seven fields it is a layout as we print it, which may be stored anywhere.
    RETURN CASE WHEN regexp_count(source, ':') = 7 THEN spec ELSE core.in_milliseconds(spec, core.is_restoring()) END;
END
$$;

-- The fields of a layout, or an error.
-- In PL/pgSQL, so that a session plans the presets once, not for each statement. A search path changes nothing in it.
CREATE OR REPLACE FUNCTION core.spec_of(layout api.snowflake_layout) RETURNS core.spec
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SECURITY DEFINER AS $$
BEGIN
    RETURN coalesce(core.preset(layout::pg_catalog.text), core.parse(layout::pg_catalog.text));
END
$$;

CREATE OR REPLACE FUNCTION api.snowflake_layout(
    epoch_ms bigint,
    time_bits integer DEFAULT 41,
    shard_bits integer DEFAULT 10,
    sequence_bits integer DEFAULT 12,
    tick_ms integer DEFAULT 1,
    datacenter_bits integer DEFAULT 0,
    sequence_first boolean DEFAULT false
) RETURNS api.snowflake_layout LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN core.spelling(core.in_milliseconds(core.checked(
        (epoch_ms, time_bits, shard_bits, sequence_bits, tick_ms, datacenter_bits, sequence_first)::core.spec), core.is_restoring()));
COMMENT ON FUNCTION api.snowflake_layout(bigint, integer, integer, integer, integer, integer, boolean)
    IS 'a layout of your own';

CREATE OR REPLACE FUNCTION api.snowflake_layout_since(
    epoch timestamptz,
    time_bits integer DEFAULT 41,
    shard_bits integer DEFAULT 10,
    sequence_bits integer DEFAULT 12,
    tick_ms integer DEFAULT 1,
    datacenter_bits integer DEFAULT 0,
    sequence_first boolean DEFAULT false
) RETURNS api.snowflake_layout LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN core.spelling(core.checked((
        least(greatest(floor(extract(epoch FROM epoch) * 1000), -9223372036854775808), 9223372036854775807),
        time_bits, shard_bits, sequence_bits, tick_ms, datacenter_bits, sequence_first)::core.spec));
COMMENT ON FUNCTION api.snowflake_layout_since IS 'a layout of your own, with its epoch as a time';

-- Without this, PostgreSQL would take snowflake_layout(0) for a cast to the domain.
CREATE OR REPLACE FUNCTION api.snowflake_layout(integer) RETURNS api.snowflake_layout
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN api.snowflake_layout($1::bigint);
COMMENT ON FUNCTION api.snowflake_layout(integer) IS 'a layout of your own, with an epoch in January 1970';

CREATE OR REPLACE FUNCTION api.snowflake_layout_eq(api.snowflake_layout, api.snowflake_layout)
    RETURNS boolean LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN core.spec_of($1) = core.spec_of($2);
COMMENT ON FUNCTION api.snowflake_layout_eq IS 'implementation of =';

CREATE OR REPLACE FUNCTION api.snowflake_layout_ne(api.snowflake_layout, api.snowflake_layout)
    RETURNS boolean LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN NOT api.snowflake_layout_eq($1, $2);
COMMENT ON FUNCTION api.snowflake_layout_ne IS 'implementation of <>';

DO $$
BEGIN
    IF to_regoperator('@extschema@.=(api.snowflake_layout, api.snowflake_layout)') IS NULL THEN
        CREATE OPERATOR @extschema@.= (
            LEFTARG = api.snowflake_layout, RIGHTARG = api.snowflake_layout,
            FUNCTION = api.snowflake_layout_eq);
        CREATE OPERATOR @extschema@.<> (
            LEFTARG = api.snowflake_layout, RIGHTARG = api.snowflake_layout,
            FUNCTION = api.snowflake_layout_ne);
    END IF;
END
$$;
