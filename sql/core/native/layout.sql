-- Layouts.

CREATE OR REPLACE FUNCTION api.snowflake_layout(
    epoch_ms bigint,
    time_bits integer DEFAULT 41,
    shard_bits integer DEFAULT 10,
    sequence_bits integer DEFAULT 12,
    tick_ms integer DEFAULT 1,
    datacenter_bits integer DEFAULT 0,
    sequence_first boolean DEFAULT false
) RETURNS api.snowflake_layout
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_wrapper';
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
) RETURNS api.snowflake_layout
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_since_wrapper';
COMMENT ON FUNCTION api.snowflake_layout_since(timestamptz, integer, integer, integer, integer, integer, boolean)
    IS 'a layout of your own, with its epoch as a time';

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
) LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_info_wrapper';
COMMENT ON FUNCTION api.snowflake_layout_info(api.snowflake_layout)
    IS 'the fields of a layout, its capacity for each shard, and its end';

-- The named layouts.
CREATE OR REPLACE FUNCTION core.presets() RETURNS SETOF api.snowflake_layout
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 7 AS 'MODULE_PATHNAME', 'snowflake_presets_wrapper';
