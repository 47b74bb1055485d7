-- Layouts.

CREATE TYPE api.snowflake_layout;

CREATE OR REPLACE FUNCTION api.snowflake_layout_in(cstring) RETURNS api.snowflake_layout
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_in_wrapper';
COMMENT ON FUNCTION api.snowflake_layout_in(cstring) IS 'text input';

CREATE OR REPLACE FUNCTION api.snowflake_layout_out(api.snowflake_layout) RETURNS cstring
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_out_wrapper';
COMMENT ON FUNCTION api.snowflake_layout_out(api.snowflake_layout) IS 'text output';

CREATE OR REPLACE FUNCTION api.snowflake_layout_recv(internal) RETURNS api.snowflake_layout
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_recv_wrapper';
COMMENT ON FUNCTION api.snowflake_layout_recv(internal) IS 'binary input';

CREATE OR REPLACE FUNCTION api.snowflake_layout_send(api.snowflake_layout) RETURNS bytea
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_send_wrapper';
COMMENT ON FUNCTION api.snowflake_layout_send(api.snowflake_layout) IS 'binary output';

CREATE TYPE api.snowflake_layout (
    INPUT = api.snowflake_layout_in,
    OUTPUT = api.snowflake_layout_out,
    RECEIVE = api.snowflake_layout_recv,
    SEND = api.snowflake_layout_send,
    INTERNALLENGTH = 16,
    ALIGNMENT = char
);
COMMENT ON TYPE api.snowflake_layout IS 'how time, shard and sequence are packed into a bigint';

-- Equal layouts have the same 16 bytes, so uuid's functions compare and hash them.
CREATE OR REPLACE FUNCTION api.snowflake_layout_eq(api.snowflake_layout, api.snowflake_layout)
    RETURNS boolean LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_eq';
COMMENT ON FUNCTION api.snowflake_layout_eq(api.snowflake_layout, api.snowflake_layout)
    IS 'implementation of =';

CREATE OR REPLACE FUNCTION api.snowflake_layout_ne(api.snowflake_layout, api.snowflake_layout)
    RETURNS boolean LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_ne';
COMMENT ON FUNCTION api.snowflake_layout_ne(api.snowflake_layout, api.snowflake_layout)
    IS 'implementation of <>';

CREATE OR REPLACE FUNCTION api.snowflake_layout_hash(api.snowflake_layout)
    RETURNS integer LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'uuid_hash';
COMMENT ON FUNCTION api.snowflake_layout_hash(api.snowflake_layout) IS 'hash';

CREATE OPERATOR @extschema@.= (
    LEFTARG = api.snowflake_layout, RIGHTARG = api.snowflake_layout,
    FUNCTION = api.snowflake_layout_eq, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES,
    COMMUTATOR = OPERATOR(@extschema@.=), NEGATOR = OPERATOR(@extschema@.<>)
);
COMMENT ON OPERATOR @extschema@.= (api.snowflake_layout, api.snowflake_layout) IS 'equal';

CREATE OPERATOR @extschema@.<> (
    LEFTARG = api.snowflake_layout, RIGHTARG = api.snowflake_layout,
    FUNCTION = api.snowflake_layout_ne, RESTRICT = neqsel, JOIN = neqjoinsel,
    COMMUTATOR = OPERATOR(@extschema@.<>), NEGATOR = OPERATOR(@extschema@.=)
);
COMMENT ON OPERATOR @extschema@.<> (api.snowflake_layout, api.snowflake_layout) IS 'not equal';

CREATE OPERATOR CLASS api.snowflake_layout_ops DEFAULT FOR TYPE api.snowflake_layout USING hash AS
    OPERATOR 1 @extschema@.=,
    FUNCTION 1 api.snowflake_layout_hash(api.snowflake_layout);
COMMENT ON OPERATOR CLASS api.snowflake_layout_ops USING hash IS 'equality of layouts';
COMMENT ON OPERATOR FAMILY api.snowflake_layout_ops USING hash IS 'equality of layouts';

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
CREATE OR REPLACE FUNCTION our.presets() RETURNS SETOF api.snowflake_layout
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 7 AS 'MODULE_PATHNAME', 'snowflake_presets_wrapper';

CREATE VIEW api.snowflake_layouts AS
    SELECT layout::text AS name, layout, info.*
    FROM our.presets() AS layout, api.snowflake_layout_info(layout) AS info;
COMMENT ON VIEW api.snowflake_layouts IS 'the named layouts, with their capacity and end';
GRANT SELECT ON api.snowflake_layouts TO PUBLIC;
