-- Reading and building snowflakes, as src/core/layout/fields.rs does.

-- The largest number of that many bits.
CREATE OR REPLACE FUNCTION core.ones(bits integer) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ~(-1::bigint << bits);

-- A time in Unix milliseconds, which may be infinite.
-- Both go through a timestamp in UTC, as arithmetic on a timestamptz is not immutable.
CREATE OR REPLACE FUNCTION core.ms(at timestamptz) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN floor(extract(epoch FROM timezone(interval '0', at)) * 1000);

-- The time of some Unix milliseconds, exactly.
CREATE OR REPLACE FUNCTION core.at(ms bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN timezone(interval '0',
        timestamp 'epoch' + make_interval(days => (ms / 86400000)::integer, secs => ms % 86400000 / 1000::float8));

-- The last Unix millisecond of a timestamptz.
CREATE OR REPLACE FUNCTION core.last_ms() RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE @path@
    RETURN 9224318015999999;

-- The first time that does not fit a layout.
CREATE OR REPLACE FUNCTION core.end_ms(spec core.spec) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (spec).epoch_ms + (core.ones((spec).time_bits)::numeric + 1) * (spec).tick_ms;

-- How many ticks at a layout's start hold no time: see src/core/layout/timeless.rs.
CREATE OR REPLACE FUNCTION core.timeless_ticks(spec core.spec) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN least(1::bigint << greatest(36 - (spec).shard_bits - (spec).sequence_bits, 0),
        least(greatest(1796083200000 - (spec).epoch_ms, 1000), 18000000) / (spec).tick_ms);

-- Whether a key is large enough to hold a time, in a form that can use an index.
CREATE OR REPLACE FUNCTION core.is_timed(id bigint, spec core.spec) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= core.timeless_ticks(spec) << ((spec).shard_bits + (spec).sequence_bits);

-- The lowest key that holds a time.
CREATE OR REPLACE FUNCTION core.first_timed_id(layout api.snowflake_layout) RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE @path@
    RETURN (SELECT core.timeless_ticks(spec) << (spec.shard_bits + spec.sequence_bits) FROM core.spec_of(layout) AS spec);

-- The end of a layout.
CREATE OR REPLACE FUNCTION core.end(spec core.spec) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN core.end_ms(spec) > core.last_ms() THEN 'infinity'
        ELSE core.at(core.end_ms(spec)::bigint) END;

CREATE OR REPLACE FUNCTION api.snowflake_layout_info(
    layout api.snowflake_layout,
    OUT epoch_ms bigint,
    OUT time_bits integer,
    OUT shard_bits integer,
    OUT sequence_bits integer,
    OUT tick_ms integer,
    OUT datacenter_bits integer,
    OUT sequence_first boolean,
    OUT shards bigint,
    OUT ids_per_second bigint,
    OUT starts_at timestamptz,
    OUT ends_at timestamptz
) LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT spec.*, 1::bigint << spec.shard_bits, (1::bigint << spec.sequence_bits) * (1000 / spec.tick_ms),
        core.at(spec.epoch_ms), core.end(spec)
    FROM core.spec_of(layout) AS spec;
END;
COMMENT ON FUNCTION api.snowflake_layout_info IS 'the fields of a layout, its capacity for each shard, and its end';

DO $$
BEGIN
    -- Replacing a view would hold up its readers for as long as the script runs.
    IF to_regclass('api.snowflake_layouts') IS NULL THEN
        CREATE VIEW api.snowflake_layouts WITH (security_invoker = on) AS
            SELECT name, name::api.snowflake_layout AS layout, info.*
            FROM unnest(core.preset_names()) AS name,
                api.snowflake_layout_info(name::api.snowflake_layout) AS info;
        -- A comment takes the generator's lock: see fence.sql. Without the tag, PostGraphile would give the view the domain's name.
        COMMENT ON VIEW api.snowflake_layouts IS E'@name snowflake_presets\nthe named layouts, with their capacity and end';
    END IF;
END
$$;

-- Raises an error from within an expression.
CREATE OR REPLACE FUNCTION core.refuse(code text, message text, hint text) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE @pinned@ AS $$
BEGIN
    RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
END
$$;

-- Says why an ID cannot be read.
-- The errors are IMMUTABLE and cheap, or their callers could not be inlined. As each takes the value
-- at fault, the planner cannot run one early.
CREATE OR REPLACE FUNCTION core.bad_id(id bigint, spec core.spec) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE COST 1 @path@
    RETURN (
        SELECT CASE
            WHEN id < 0 THEN core.refuse('22003'::text, format('%s is not a snowflake ID: it is negative', id),
                'IDs run from 0 to 9223372036854775807.'::text)
            WHEN id > max_id THEN core.refuse('22003'::text, format('%s is too large for layout %s', id, core.spelling(spec)),
                format('Its IDs end at %s. Pass the layout that made this one.', max_id))
            ELSE core.refuse('22003'::text, format('the time of %s does not fit a timestamp', id),
                'Pass the layout that made this ID.'::text)
        END
        FROM core.ones((spec).time_bits + (spec).shard_bits + (spec).sequence_bits) AS max_id);

-- Says that a field is too wide.
CREATE OR REPLACE FUNCTION core.bad_field(field text, value bigint, bits integer, spec core.spec) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE @path@
    RETURN core.refuse('22003'::text, format('%s %s does not fit layout %s', field, value, core.spelling(spec)),
        format('Give a %s from 0 to %s.', field, core.ones(bits)));

-- Says that a time lies outside a layout.
CREATE OR REPLACE FUNCTION core.bad_time(at timestamptz, spec core.spec) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE @path@ SET timezone = 'UTC' SET DateStyle = 'ISO, MDY'
    RETURN core.refuse('22003'::text, format('time %s does not fit layout %s', at, core.spelling(spec)),
        format('Give a time from %s and before %s.', core.at((spec).epoch_ms), core.end(spec)));

-- A field, if it fits.
CREATE OR REPLACE FUNCTION core.fitting(field text, value bigint, bits integer, spec core.spec)
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN value >> bits = 0 THEN value ELSE core.bad_field(field, value, bits, spec) END;

-- Packs fields that are known to fit.
CREATE OR REPLACE FUNCTION core.pack(ticks bigint, shard bigint, sequence bigint,
    spec core.spec)
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (ticks << ((spec).shard_bits + (spec).sequence_bits)) | CASE WHEN (spec).sequence_first
        THEN (sequence << (spec).shard_bits) | shard ELSE (shard << (spec).sequence_bits) | sequence END;

-- The time of an ID, in Unix milliseconds.
CREATE OR REPLACE FUNCTION core.ms_of(id bigint, spec core.spec) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN id >> ((spec).shard_bits + (spec).sequence_bits) BETWEEN 0 AND least(
            core.ones((spec).time_bits), (core.last_ms() - (spec).epoch_ms) / (spec).tick_ms)
        THEN (spec).epoch_ms + (id >> ((spec).shard_bits + (spec).sequence_bits)) * (spec).tick_ms
        ELSE core.bad_id(id, spec) END;

-- The shard of an ID.
CREATE OR REPLACE FUNCTION core.shard_of(id bigint, spec core.spec) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN id >> ((spec).time_bits + (spec).shard_bits + (spec).sequence_bits) = 0
        THEN (id >> CASE WHEN (spec).sequence_first THEN 0 ELSE (spec).sequence_bits END)
            & core.ones((spec).shard_bits)
        ELSE core.bad_id(id, spec) END;

-- The sequence of an ID.
CREATE OR REPLACE FUNCTION core.sequence_of(id bigint, spec core.spec) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (id >> CASE WHEN (spec).sequence_first THEN (spec).shard_bits ELSE 0 END)
        & core.ones((spec).sequence_bits);

CREATE OR REPLACE FUNCTION api.snowflake_time(id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN core.is_timed(id, core.spec_of(layout)) THEN core.at(core.ms_of(id, core.spec_of(layout))) END;
COMMENT ON FUNCTION api.snowflake_time IS 'the time of an ID';

CREATE OR REPLACE FUNCTION api.snowflake_shard(id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN core.is_timed(id, core.spec_of(layout)) THEN core.shard_of(id, core.spec_of(layout)) END;
COMMENT ON FUNCTION api.snowflake_shard IS 'the shard of an ID';

CREATE OR REPLACE FUNCTION api.snowflake_decode(
    id bigint,
    layout api.snowflake_layout DEFAULT core.omitted_layout(),
    OUT created_at timestamptz,
    OUT shard_id integer,
    OUT datacenter_id integer,
    OUT worker_id integer,
    OUT sequence integer
) LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT core.at(core.ms_of(timed, spec)), shard,
        shard >> worker_bits, (shard & core.ones(worker_bits))::integer,
        core.sequence_of(timed, spec)
    FROM core.spec_of(layout) AS spec,
        LATERAL (SELECT CASE WHEN core.is_timed(id, spec) THEN id END, spec.shard_bits - nullif(spec.datacenter_bits, 0))
            AS split (timed, worker_bits),
        core.shard_of(timed, spec) AS shard;
END;
COMMENT ON FUNCTION api.snowflake_decode IS 'the fields of an ID';

-- The first ID of the tick that holds a time, or of the nearest that the layout has.
CREATE OR REPLACE FUNCTION core.first_id(at timestamptz, spec core.spec) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN core.pack(
        least(div(greatest(core.ms(at) - (spec).epoch_ms, 0), (spec).tick_ms),
            core.ones((spec).time_bits))::bigint,
        0::bigint, 0::bigint, spec);

-- The ID with these fields, if they fit.
CREATE OR REPLACE FUNCTION core.make(at timestamptz, shard bigint, sequence bigint,
    spec core.spec)
    RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN core.ms(at) BETWEEN (spec).epoch_ms AND core.end_ms(spec) - 1
        THEN core.first_id(at, spec) | core.pack(0::bigint,
            core.fitting('shard_id'::text, shard, (spec).shard_bits, spec),
            core.fitting('sequence'::text, sequence, (spec).sequence_bits, spec), spec)
        ELSE core.bad_time(at, spec) END;

CREATE OR REPLACE FUNCTION api.snowflake_make(
    created_at timestamptz, shard_id bigint, sequence bigint, layout api.snowflake_layout DEFAULT core.omitted_layout()
) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN core.make(created_at, shard_id, sequence, core.spec_of(layout));
COMMENT ON FUNCTION api.snowflake_make IS 'the ID with these fields; it reserves nothing';

-- A definer in PL/pgSQL, for the reasons of uuid_v7().
CREATE OR REPLACE FUNCTION api.snowflake_make_shard(
    datacenter_id bigint, worker_id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout()
) RETURNS integer LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SECURITY DEFINER @pinned@ AS $$
DECLARE
    spec CONSTANT core.spec := core.spec_of(layout);
    worker_bits CONSTANT integer := spec.shard_bits - spec.datacenter_bits;
BEGIN
    IF spec.datacenter_bits = 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('layout %s does not split its shard into a datacenter and a worker', core.spelling(spec)),
            HINT = 'Use the shard number itself, or a layout with datacenter_bits.';
    END IF;
    RETURN (core.fitting('datacenter_id'::text, datacenter_id, spec.datacenter_bits, spec) << worker_bits)
        | core.fitting('worker_id'::text, worker_id, worker_bits, spec);
END
$$;
COMMENT ON FUNCTION api.snowflake_make_shard IS 'the shard of a worker in a datacenter';

CREATE OR REPLACE FUNCTION api.snowflake_min_id(at timestamptz, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN core.first_id(at, core.spec_of(layout));
COMMENT ON FUNCTION api.snowflake_min_id IS 'the first ID of the tick that holds a time';

CREATE OR REPLACE FUNCTION api.snowflake_max_id(at timestamptz, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN api.snowflake_min_id(at, layout) | core.ones(
        (core.spec_of(layout)).shard_bits + (core.spec_of(layout)).sequence_bits);
COMMENT ON FUNCTION api.snowflake_max_id IS 'the last ID of the tick that holds a time';

CREATE OR REPLACE FUNCTION api.snowflake_within(
    id bigint, from_time timestamptz, to_time timestamptz, layout api.snowflake_layout DEFAULT core.omitted_layout()
) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= api.snowflake_min_id(from_time, layout) AND id < api.snowflake_min_id(to_time, layout)
        AND core.is_timed(id, core.spec_of(layout));
COMMENT ON FUNCTION api.snowflake_within IS 'whether an ID was made from from_time and before to_time';
