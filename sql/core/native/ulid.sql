-- ULIDs.

CREATE OR REPLACE FUNCTION api.gen_ulid() RETURNS api.ulid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'gen_ulid_wrapper';
COMMENT ON FUNCTION api.gen_ulid() IS 'a ULID, increasing across all sessions';

CREATE OR REPLACE FUNCTION @extschema@._gen_ulid_for_copy(internal) RETURNS api.ulid
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gen_ulid_wrapper';

CREATE OR REPLACE FUNCTION api.gen_ulid(at timestamptz) RETURNS api.ulid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gen_ulid_at_wrapper';
COMMENT ON FUNCTION api.gen_ulid(timestamptz) IS 'a ULID with the given time and a random rest';

CREATE OR REPLACE FUNCTION api.ulid_time(api.ulid) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'ulid_time_wrapper';
COMMENT ON FUNCTION api.ulid_time(api.ulid) IS 'the time of a ULID';

CREATE OR REPLACE FUNCTION api.ulid_min(at timestamptz) RETURNS api.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_min_wrapper';
COMMENT ON FUNCTION api.ulid_min(timestamptz) IS 'the lowest ULID of a millisecond';

CREATE OR REPLACE FUNCTION api.ulid_max(at timestamptz) RETURNS api.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_max_wrapper';
COMMENT ON FUNCTION api.ulid_max(timestamptz) IS 'the highest ULID of a millisecond';
