-- Monitoring, and the repairs of the clock.

-- The row of snowflake_status.
CREATE OR REPLACE FUNCTION core.status(
    OUT shard_id integer,
    OUT shard_source text,
    OUT ids_issued bigint,
    OUT lead_ms bigint,
    OUT clock_behind_ms bigint,
    OUT clock_regressions bigint,
    OUT sequence_overflows bigint,
    OUT waits bigint,
    OUT fence_time timestamptz,
    OUT lease_until timestamptz,
    OUT lease_left_ms bigint
)
    LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'snowflake_status_wrapper';

-- The rows of snowflake_backends.
CREATE OR REPLACE FUNCTION core.backends(
    OUT pid integer,
    OUT ids_issued bigint,
    OUT waits bigint,
    OUT last_id bigint
) RETURNS SETOF record
    LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 100 AS 'MODULE_PATHNAME', 'snowflake_backends_wrapper';

CREATE OR REPLACE FUNCTION api.snowflake_leases(OUT shard_id integer, OUT host text, OUT ceiling timestamptz)
    RETURNS SETOF record
    LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 100 AS 'MODULE_PATHNAME', 'snowflake_leases_wrapper';
COMMENT ON FUNCTION api.snowflake_leases() IS 'the shards recorded in the store of leases; a released one has no host';

CREATE OR REPLACE FUNCTION api.snowflake_advance(id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout())
    RETURNS void
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_advance_wrapper';
COMMENT ON FUNCTION api.snowflake_advance(bigint, api.snowflake_layout)
    IS 'makes every later ID of this database sort after this one';

CREATE OR REPLACE FUNCTION api.snowflake_accept_clock() RETURNS void
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_accept_clock_wrapper';
COMMENT ON FUNCTION api.snowflake_accept_clock() IS 'accepts a forward jump of the clock, or of this database''s fence';

CREATE OR REPLACE FUNCTION api.snowflake_reset_clock() RETURNS void
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_reset_clock_wrapper';
COMMENT ON FUNCTION api.snowflake_reset_clock()
    IS 'takes the clock as right after it was wrongly ahead; IDs from that span may repeat';

CREATE OR REPLACE FUNCTION api.snowflake_reset_lease(shard_id integer DEFAULT NULL) RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_reset_lease_wrapper';
COMMENT ON FUNCTION api.snowflake_reset_lease(integer)
    IS 'lowers a shard''s ceiling after a clock was wrongly ahead; IDs from that span may repeat';

-- Checks of shard, clock, lead, fence and lease.
CREATE OR REPLACE FUNCTION core.server_checks(OUT check_name text, OUT status text, OUT detail text, OUT hint text)
    RETURNS SETOF record LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 5
    AS 'MODULE_PATHNAME', 'snowflake_server_checks_wrapper';
