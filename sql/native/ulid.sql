-- ULIDs. One is stored like a uuid, whose functions therefore compare, hash, send and receive it.

CREATE TYPE @extschema@.ulid;

CREATE FUNCTION @extschema@.ulid_in(cstring) RETURNS @extschema@.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_in_wrapper';
COMMENT ON FUNCTION @extschema@.ulid_in(cstring) IS 'text input';

CREATE FUNCTION @extschema@.ulid_out(@extschema@.ulid) RETURNS cstring
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_out_wrapper';
COMMENT ON FUNCTION @extschema@.ulid_out(@extschema@.ulid) IS 'text output';

CREATE FUNCTION @extschema@.ulid_recv(internal) RETURNS @extschema@.ulid
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'uuid_recv';
COMMENT ON FUNCTION @extschema@.ulid_recv(internal) IS 'binary input';

CREATE FUNCTION @extschema@.ulid_send(@extschema@.ulid) RETURNS bytea
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'uuid_send';
COMMENT ON FUNCTION @extschema@.ulid_send(@extschema@.ulid) IS 'binary output';

CREATE TYPE @extschema@.ulid (
    INPUT = @extschema@.ulid_in,
    OUTPUT = @extschema@.ulid_out,
    RECEIVE = @extschema@.ulid_recv,
    SEND = @extschema@.ulid_send,
    LIKE = uuid
);
COMMENT ON TYPE @extschema@.ulid IS 'a time-ordered key of 16 bytes, shown as 26 characters';

CREATE CAST (@extschema@.ulid AS uuid) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (@extschema@.ulid AS uuid) IS 'the same 16 bytes';
CREATE CAST (uuid AS @extschema@.ulid) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (uuid AS @extschema@.ulid) IS 'the same 16 bytes';
CREATE CAST (@extschema@.ulid AS text) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (@extschema@.ulid AS text) IS 'the 26 characters';
CREATE CAST (text AS @extschema@.ulid) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (text AS @extschema@.ulid) IS 'as typed input';

CREATE FUNCTION @extschema@.gen_ulid() RETURNS @extschema@.ulid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE SUPPORT @extschema@._snowflake_copy_support
    AS 'MODULE_PATHNAME', 'gen_ulid_wrapper';
COMMENT ON FUNCTION @extschema@.gen_ulid() IS 'a ULID, increasing across all sessions';

CREATE FUNCTION @extschema@._gen_ulid_for_copy(internal) RETURNS @extschema@.ulid
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gen_ulid_wrapper';
COMMENT ON FUNCTION @extschema@._gen_ulid_for_copy(internal) IS 'internal: gen_ulid() inside COPY';

CREATE FUNCTION @extschema@.gen_ulid(at timestamptz) RETURNS @extschema@.ulid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gen_ulid_at_wrapper';
COMMENT ON FUNCTION @extschema@.gen_ulid(timestamptz) IS 'a ULID with the given time and a random rest';

CREATE FUNCTION @extschema@.ulid_time(@extschema@.ulid) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_time_wrapper';
COMMENT ON FUNCTION @extschema@.ulid_time(@extschema@.ulid) IS 'the time of a ULID';

CREATE FUNCTION @extschema@.ulid_min(at timestamptz) RETURNS @extschema@.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_min_wrapper';
COMMENT ON FUNCTION @extschema@.ulid_min(timestamptz) IS 'the lowest ULID of a millisecond';

CREATE FUNCTION @extschema@.ulid_max(at timestamptz) RETURNS @extschema@.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_max_wrapper';
COMMENT ON FUNCTION @extschema@.ulid_max(timestamptz) IS 'the highest ULID of a millisecond';
