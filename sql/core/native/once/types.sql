-- The types, and the fence.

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

-- A ULID is stored like a uuid, whose functions therefore compare, hash, send and receive it.
CREATE TYPE api.ulid;

CREATE OR REPLACE FUNCTION api.ulid_in(cstring) RETURNS api.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_in_wrapper';
COMMENT ON FUNCTION api.ulid_in(cstring) IS 'text input';

CREATE OR REPLACE FUNCTION api.ulid_out(api.ulid) RETURNS cstring
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_out_wrapper';
COMMENT ON FUNCTION api.ulid_out(api.ulid) IS 'text output';

CREATE OR REPLACE FUNCTION api.ulid_recv(internal) RETURNS api.ulid
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'uuid_recv';
COMMENT ON FUNCTION api.ulid_recv(internal) IS 'binary input';

CREATE OR REPLACE FUNCTION api.ulid_send(api.ulid) RETURNS bytea
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'uuid_send';
COMMENT ON FUNCTION api.ulid_send(api.ulid) IS 'binary output';

CREATE TYPE api.ulid (
    INPUT = api.ulid_in,
    OUTPUT = api.ulid_out,
    RECEIVE = api.ulid_recv,
    SEND = api.ulid_send,
    LIKE = uuid
);
COMMENT ON TYPE api.ulid IS 'a time-ordered key of 16 bytes, shown as 26 characters';

CREATE CAST (api.ulid AS uuid) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (api.ulid AS uuid) IS 'the same 16 bytes';
CREATE CAST (uuid AS api.ulid) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (uuid AS api.ulid) IS 'the same 16 bytes';
CREATE CAST (api.ulid AS text) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (api.ulid AS text) IS 'the 26 characters';
CREATE CAST (text AS api.ulid) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (text AS api.ulid) IS 'as typed input';

CREATE SEQUENCE api.snowflake_fence AS bigint MINVALUE 0;
COMMENT ON SEQUENCE api.snowflake_fence
    IS 'a Unix time in milliseconds that no snowflake of this database has reached; do not alter it';
SELECT pg_extension_config_dump('api.snowflake_fence', '');
-- Without these, the database's owner could neither dump nor restore it.
GRANT SELECT ON SEQUENCE api.snowflake_fence TO PUBLIC;
GRANT UPDATE ON SEQUENCE api.snowflake_fence TO pg_database_owner;

-- Takes the next free ID of a time; it gets its body once there is a ledger.
CREATE FUNCTION core.record_backfill(created_at timestamptz, shard_id bigint, layout api.snowflake_layout)
    -- The SET keeps it from being inlined before it has its body.
    RETURNS bigint LANGUAGE sql VOLATILE STRICT SET jit = off RETURN NULL::bigint;
