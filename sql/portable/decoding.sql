-- Reading and building snowflakes, as src/core/layout/fields.rs does.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_ones(bits integer) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ~(-1::bigint << bits);
COMMENT ON FUNCTION @extschema@._snowflake_ones IS
    'internal: the largest number of that many bits';

-- Both go through a timestamp in UTC, as arithmetic on a timestamptz is not immutable.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_ms(at timestamptz) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN floor(extract(epoch FROM timezone(interval '0', at)) * 1000);
COMMENT ON FUNCTION @extschema@._snowflake_ms IS
    'internal: a time in Unix milliseconds, which may be infinite';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_at(ms bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN timezone(interval '0',
        timestamp 'epoch' + make_interval(days => (ms / 86400000)::integer, secs => ms % 86400000 / 1000::float8));
COMMENT ON FUNCTION @extschema@._snowflake_at IS
    'internal: the time of some Unix milliseconds, exactly';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_last_ms() RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN 9224318015999999;
COMMENT ON FUNCTION @extschema@._snowflake_last_ms IS
    'internal: the last Unix millisecond of a timestamptz';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_end_ms(spec @extschema@._snowflake_spec) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (spec).epoch_ms + (@extschema@._snowflake_ones((spec).time_bits)::numeric + 1) * (spec).tick_ms;
COMMENT ON FUNCTION @extschema@._snowflake_end_ms IS
    'internal: the first time that does not fit a layout';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_end(spec @extschema@._snowflake_spec) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN @extschema@._snowflake_end_ms(spec) > @extschema@._snowflake_last_ms() THEN 'infinity'
        ELSE @extschema@._snowflake_at(@extschema@._snowflake_end_ms(spec)::bigint) END;
COMMENT ON FUNCTION @extschema@._snowflake_end IS
    'internal: the end of a layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout_info(
    layout @extschema@.snowflake_layout,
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
        @extschema@._snowflake_at(spec.epoch_ms), @extschema@._snowflake_end(spec)
    FROM @extschema@._snowflake_spec_of(layout) AS spec;
END;
COMMENT ON FUNCTION @extschema@.snowflake_layout_info IS
    'the fields of a layout, its capacity for each shard, and its end';

CREATE OR REPLACE VIEW @extschema@.snowflake_layouts AS
    SELECT name, name::@extschema@.snowflake_layout AS layout, info.*
    FROM unnest(@extschema@._snowflake_preset_names()) AS name,
        @extschema@.snowflake_layout_info(name::@extschema@.snowflake_layout) AS info;
COMMENT ON VIEW @extschema@.snowflake_layouts IS 'the named layouts, with their capacity and end';

-- The errors are IMMUTABLE and cheap, or their callers could not be inlined. As each takes the value
-- at fault, the planner cannot run one early.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_bad_id(id bigint, spec @extschema@._snowflake_spec) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_id CONSTANT bigint := @extschema@._snowflake_ones(spec.time_bits + spec.shard_bits + spec.sequence_bits);
BEGIN
    PERFORM @extschema@._snowflake_require(id >= 0, '22003'::text, format('%s is not a snowflake ID: it is negative', id),
        'IDs run from 0 to 9223372036854775807.'::text);
    PERFORM @extschema@._snowflake_require(id <= max_id, '22003'::text,
        format('%s is too large for layout %s', id, @extschema@._snowflake_spelling(spec)),
        format('Its IDs end at %s. Pass the layout that made this one.', max_id));
    RAISE numeric_value_out_of_range USING MESSAGE = format('the time of %s does not fit a timestamp', id),
        HINT = 'Pass the layout that made this ID.';
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_bad_id IS
    'internal: says why an ID cannot be read';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_bad_field(field text, value bigint, bits integer,
    spec @extschema@._snowflake_spec)
    RETURNS bigint LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE numeric_value_out_of_range USING
        MESSAGE = format('%s %s does not fit layout %s', field, value, @extschema@._snowflake_spelling(spec)),
        HINT = format('Give a %s from 0 to %s.', field, @extschema@._snowflake_ones(bits));
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_bad_field IS
    'internal: says that a field is too wide';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_bad_time(at timestamptz, spec @extschema@._snowflake_spec) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
BEGIN
    RAISE numeric_value_out_of_range USING
        MESSAGE = format('time %s does not fit layout %s', at, @extschema@._snowflake_spelling(spec)),
        HINT = format('Give a time from %s and before %s.', @extschema@._snowflake_at(spec.epoch_ms),
            @extschema@._snowflake_end(spec));
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_bad_time IS
    'internal: says that a time lies outside a layout';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_fitting(field text, value bigint, bits integer, spec @extschema@._snowflake_spec)
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN value >> bits = 0 THEN value ELSE @extschema@._snowflake_bad_field(field, value, bits, spec) END;
COMMENT ON FUNCTION @extschema@._snowflake_fitting IS
    'internal: a field, if it fits';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_pack(ticks bigint, shard bigint, sequence bigint,
    spec @extschema@._snowflake_spec)
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (ticks << ((spec).shard_bits + (spec).sequence_bits)) | CASE WHEN (spec).sequence_first
        THEN (sequence << (spec).shard_bits) | shard ELSE (shard << (spec).sequence_bits) | sequence END;
COMMENT ON FUNCTION @extschema@._snowflake_pack IS
    'internal: packs fields that are known to fit';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_ms_of(id bigint, spec @extschema@._snowflake_spec) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN id >> ((spec).shard_bits + (spec).sequence_bits) BETWEEN 0 AND least(
            @extschema@._snowflake_ones((spec).time_bits), (@extschema@._snowflake_last_ms() - (spec).epoch_ms) / (spec).tick_ms)
        THEN (spec).epoch_ms + (id >> ((spec).shard_bits + (spec).sequence_bits)) * (spec).tick_ms
        ELSE @extschema@._snowflake_bad_id(id, spec) END;
COMMENT ON FUNCTION @extschema@._snowflake_ms_of IS
    'internal: the time of an ID, in Unix milliseconds';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_shard_of(id bigint, spec @extschema@._snowflake_spec) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN id >> ((spec).time_bits + (spec).shard_bits + (spec).sequence_bits) = 0
        THEN (id >> CASE WHEN (spec).sequence_first THEN 0 ELSE (spec).sequence_bits END)
            & @extschema@._snowflake_ones((spec).shard_bits)
        ELSE @extschema@._snowflake_bad_id(id, spec) END;
COMMENT ON FUNCTION @extschema@._snowflake_shard_of IS
    'internal: the shard of an ID';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_sequence_of(id bigint, spec @extschema@._snowflake_spec) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (id >> CASE WHEN (spec).sequence_first THEN (spec).shard_bits ELSE 0 END)
        & @extschema@._snowflake_ones((spec).sequence_bits);
COMMENT ON FUNCTION @extschema@._snowflake_sequence_of IS
    'internal: the sequence of an ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_time(id bigint, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@._snowflake_at(@extschema@._snowflake_ms_of(id, @extschema@._snowflake_spec_of(layout)));
COMMENT ON FUNCTION @extschema@.snowflake_time IS
    'the time of an ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_shard(id bigint, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@._snowflake_shard_of(id, @extschema@._snowflake_spec_of(layout));
COMMENT ON FUNCTION @extschema@.snowflake_shard IS
    'the shard of an ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_decode(
    id bigint,
    layout @extschema@.snowflake_layout DEFAULT 'twitter',
    OUT created_at timestamptz,
    OUT shard_id integer,
    OUT datacenter_id integer,
    OUT worker_id integer,
    OUT sequence integer
) LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT @extschema@._snowflake_at(@extschema@._snowflake_ms_of(id, spec)), shard,
        shard >> worker_bits, (shard & @extschema@._snowflake_ones(worker_bits))::integer,
        @extschema@._snowflake_sequence_of(id, spec)
    FROM @extschema@._snowflake_spec_of(layout) AS spec, @extschema@._snowflake_shard_of(id, spec) AS shard,
        LATERAL (SELECT spec.shard_bits - nullif(spec.datacenter_bits, 0)) AS split (worker_bits);
END;
COMMENT ON FUNCTION @extschema@.snowflake_decode IS
    'the fields of an ID';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_first_id(at timestamptz, spec @extschema@._snowflake_spec) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN @extschema@._snowflake_pack(
        least(div(greatest(@extschema@._snowflake_ms(at) - (spec).epoch_ms, 0), (spec).tick_ms),
            @extschema@._snowflake_ones((spec).time_bits))::bigint,
        0::bigint, 0::bigint, spec);
COMMENT ON FUNCTION @extschema@._snowflake_first_id IS
    'internal: the first ID of the tick that holds a time, or of the nearest that the layout has';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_make(at timestamptz, shard bigint, sequence bigint,
    spec @extschema@._snowflake_spec)
    RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN @extschema@._snowflake_ms(at) BETWEEN (spec).epoch_ms AND @extschema@._snowflake_end_ms(spec) - 1
        THEN @extschema@._snowflake_first_id(at, spec) | @extschema@._snowflake_pack(0::bigint,
            @extschema@._snowflake_fitting('shard_id'::text, shard, (spec).shard_bits, spec),
            @extschema@._snowflake_fitting('sequence'::text, sequence, (spec).sequence_bits, spec), spec)
        ELSE @extschema@._snowflake_bad_time(at, spec) END;
COMMENT ON FUNCTION @extschema@._snowflake_make IS
    'internal: the ID with these fields, if they fit';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    created_at timestamptz, shard_id bigint, sequence bigint, layout @extschema@.snowflake_layout DEFAULT 'twitter'
) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@._snowflake_make(created_at, shard_id, sequence, @extschema@._snowflake_spec_of(layout));
COMMENT ON FUNCTION @extschema@.snowflake_make IS
    'the ID with these fields; it reserves nothing';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make_shard(
    datacenter_id bigint, worker_id bigint, layout @extschema@.snowflake_layout DEFAULT 'twitter'
) RETURNS integer LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    spec CONSTANT @extschema@._snowflake_spec := @extschema@._snowflake_spec_of(layout);
    worker_bits CONSTANT integer := spec.shard_bits - spec.datacenter_bits;
BEGIN
    PERFORM @extschema@._snowflake_require(spec.datacenter_bits > 0, '22023'::text,
        format('layout %s does not split its shard into a datacenter and a worker', @extschema@._snowflake_spelling(spec)),
        'Use the shard number itself, or a layout with datacenter_bits.'::text);
    RETURN (@extschema@._snowflake_fitting('datacenter_id'::text, datacenter_id, spec.datacenter_bits, spec) << worker_bits)
        | @extschema@._snowflake_fitting('worker_id'::text, worker_id, worker_bits, spec);
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_make_shard IS
    'the shard of a worker in a datacenter';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min_id(at timestamptz, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@._snowflake_first_id(at, @extschema@._snowflake_spec_of(layout));
COMMENT ON FUNCTION @extschema@.snowflake_min_id IS
    'the first ID of the tick that holds a time';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_max_id(at timestamptz, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@.snowflake_min_id(at, layout) | @extschema@._snowflake_ones(
        (@extschema@._snowflake_spec_of(layout)).shard_bits + (@extschema@._snowflake_spec_of(layout)).sequence_bits);
COMMENT ON FUNCTION @extschema@.snowflake_max_id IS
    'the last ID of the tick that holds a time';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_within(
    id bigint, from_time timestamptz, to_time timestamptz, layout @extschema@.snowflake_layout DEFAULT 'twitter'
) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@.snowflake_min_id(from_time, layout) AND id < @extschema@.snowflake_min_id(to_time, layout);
COMMENT ON FUNCTION @extschema@.snowflake_within IS
    'whether an ID was made from from_time and before to_time';
