-- ULIDs. One is stored like a uuid, whose functions therefore compare, hash, send and receive it.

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

CREATE OR REPLACE FUNCTION api.gen_ulid() RETURNS api.ulid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE SUPPORT our.copy_support
    AS 'MODULE_PATHNAME', 'gen_ulid_wrapper';
COMMENT ON FUNCTION api.gen_ulid() IS 'a ULID, increasing across all sessions';

CREATE OR REPLACE FUNCTION @extschema@._gen_ulid_for_copy(internal) RETURNS api.ulid
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gen_ulid_wrapper';

CREATE OR REPLACE FUNCTION api.gen_ulid(at timestamptz) RETURNS api.ulid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gen_ulid_at_wrapper';
COMMENT ON FUNCTION api.gen_ulid(timestamptz) IS 'a ULID with the given time and a random rest';

CREATE OR REPLACE FUNCTION api.ulid_time(api.ulid) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT our.copy_support
    AS 'MODULE_PATHNAME', 'ulid_time_wrapper';
COMMENT ON FUNCTION api.ulid_time(api.ulid) IS 'the time of a ULID';

CREATE OR REPLACE FUNCTION api.ulid_min(at timestamptz) RETURNS api.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_min_wrapper';
COMMENT ON FUNCTION api.ulid_min(timestamptz) IS 'the lowest ULID of a millisecond';

CREATE OR REPLACE FUNCTION api.ulid_max(at timestamptz) RETURNS api.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_max_wrapper';
COMMENT ON FUNCTION api.ulid_max(timestamptz) IS 'the highest ULID of a millisecond';
