-- Reading and building snowflakes, and their forms for the outside world.

CREATE OR REPLACE FUNCTION api.snowflake_decode(
    id bigint,
    layout api.snowflake_layout DEFAULT core.omitted_layout(),
    OUT created_at timestamptz,
    OUT shard_id integer,
    OUT datacenter_id integer,
    OUT worker_id integer,
    OUT sequence integer
)
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'snowflake_decode_wrapper';
COMMENT ON FUNCTION api.snowflake_decode(bigint, api.snowflake_layout) IS 'the fields of an ID';

CREATE OR REPLACE FUNCTION api.snowflake_time(id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'snowflake_time_wrapper';
COMMENT ON FUNCTION api.snowflake_time(bigint, api.snowflake_layout) IS 'the time of an ID';

CREATE OR REPLACE FUNCTION api.snowflake_shard(id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'snowflake_shard_wrapper';
COMMENT ON FUNCTION api.snowflake_shard(bigint, api.snowflake_layout) IS 'the shard of an ID';

CREATE OR REPLACE FUNCTION api.snowflake_make(
    created_at timestamptz, shard_id bigint, sequence bigint, layout api.snowflake_layout DEFAULT core.omitted_layout()
) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_make_wrapper';
COMMENT ON FUNCTION api.snowflake_make(timestamptz, bigint, bigint, api.snowflake_layout)
    IS 'the ID with these fields; it reserves nothing';

CREATE OR REPLACE FUNCTION api.snowflake_make_shard(
    datacenter_id bigint, worker_id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout()
) RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_make_shard_wrapper';
COMMENT ON FUNCTION api.snowflake_make_shard(bigint, bigint, api.snowflake_layout)
    IS 'the shard of a worker in a datacenter';

CREATE OR REPLACE FUNCTION api.snowflake_min_id(at timestamptz, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'snowflake_min_id_wrapper';
COMMENT ON FUNCTION api.snowflake_min_id(timestamptz, api.snowflake_layout)
    IS 'the first ID of the tick that holds a time';

CREATE OR REPLACE FUNCTION api.snowflake_max_id(at timestamptz, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'snowflake_max_id_wrapper';
COMMENT ON FUNCTION api.snowflake_max_id(timestamptz, api.snowflake_layout)
    IS 'the last ID of the tick that holds a time';

-- The first ID from a time on that holds a time. The symbol is one that an older library has too, and reads as snowflake_min_id().
CREATE OR REPLACE FUNCTION core.min_timed_id(at timestamptz, layout api.snowflake_layout, skips_timeless boolean) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_min_id_wrapper';

-- The lowest key that holds a time.
CREATE OR REPLACE FUNCTION core.first_timed_id(layout api.snowflake_layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN core.min_timed_id('-infinity'::timestamptz, layout, true);

-- Fails for a key that a DELETE by a bound must not take: see src/pg/planner/retention.rs.
CREATE OR REPLACE FUNCTION core.require_old(key bigint, bound bigint, layout api.snowflake_layout, tbl oid, number smallint)
    RETURNS boolean LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 20 AS 'MODULE_PATHNAME', 'snowflake_require_old_wrapper';

-- Not STRICT, or the planner could not inline it to use an index and prune partitions.
CREATE OR REPLACE FUNCTION api.snowflake_within(
    id bigint, from_time timestamptz, to_time timestamptz, layout api.snowflake_layout DEFAULT core.omitted_layout()
) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE SUPPORT core.copy_support
    RETURN id >= core.min_timed_id(from_time, layout, true) AND id < api.snowflake_min_id(to_time, layout);
COMMENT ON FUNCTION api.snowflake_within(bigint, timestamptz, timestamptz, api.snowflake_layout)
    IS 'whether an ID was made from from_time and before to_time';

CREATE OR REPLACE FUNCTION api.snowflake_to_text(id bigint, format text DEFAULT 'base32') RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_to_text_wrapper';
COMMENT ON FUNCTION api.snowflake_to_text(bigint, text)
    IS 'an ID as fixed-width hex, base32, base36 or base62';

CREATE OR REPLACE FUNCTION api.snowflake_from_text(text text, format text DEFAULT 'base32') RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_from_text_wrapper';
COMMENT ON FUNCTION api.snowflake_from_text(text, text) IS 'the inverse of snowflake_to_text()';

CREATE OR REPLACE FUNCTION api.snowflake_scramble(id bigint, key bytea) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME', 'snowflake_scramble_wrapper';
COMMENT ON FUNCTION api.snowflake_scramble(bigint, bytea) IS 'an ID encrypted with FF1, to hide its order';

CREATE OR REPLACE FUNCTION api.snowflake_unscramble(id bigint, key bytea) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME', 'snowflake_unscramble_wrapper';
COMMENT ON FUNCTION api.snowflake_unscramble(bigint, bytea) IS 'the inverse of snowflake_scramble()';
