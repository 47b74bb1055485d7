-- The UUID family (RFC 9562).

CREATE OR REPLACE FUNCTION api.uuid_v7() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'uuid_v7_wrapper';
COMMENT ON FUNCTION api.uuid_v7() IS 'a time-ordered UUID, increasing across all sessions';

CREATE OR REPLACE FUNCTION @extschema@._uuid_v7_for_copy(internal) RETURNS uuid
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v7_wrapper';

CREATE OR REPLACE FUNCTION api.uuid_v7(at timestamptz) RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE SUPPORT core.copy_support AS 'MODULE_PATHNAME', 'uuid_v7_at_wrapper';
COMMENT ON FUNCTION api.uuid_v7(timestamptz) IS 'a UUIDv7 with the given time and a random rest';

CREATE OR REPLACE FUNCTION @extschema@._uuid_v7_for_copy(timestamptz, internal) RETURNS uuid
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v7_at_wrapper';

CREATE OR REPLACE FUNCTION api.uuid_v7_min(at timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v7_min_wrapper';
COMMENT ON FUNCTION api.uuid_v7_min(timestamptz) IS 'the lowest UUIDv7 of a millisecond';

CREATE OR REPLACE FUNCTION api.uuid_v7_max(at timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v7_max_wrapper';
COMMENT ON FUNCTION api.uuid_v7_max(timestamptz) IS 'the highest UUIDv7 of a millisecond';

CREATE OR REPLACE FUNCTION api.uuid_v1() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE SUPPORT core.copy_support AS 'MODULE_PATHNAME', 'uuid_v1_wrapper';
COMMENT ON FUNCTION api.uuid_v1() IS 'a version 1 UUID with a random node';

CREATE OR REPLACE FUNCTION @extschema@._uuid_v1_for_copy(internal) RETURNS uuid
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v1_wrapper';

CREATE OR REPLACE FUNCTION api.uuid_v2(domain integer, local_id bigint) RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v2_wrapper';
COMMENT ON FUNCTION api.uuid_v2(integer, bigint) IS 'a version 2 UUID with a random node, only for old DCE systems';

CREATE OR REPLACE FUNCTION api.uuid_v3(namespace uuid, name text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v3_wrapper';
COMMENT ON FUNCTION api.uuid_v3(uuid, text) IS 'the UUID of a name, by MD5';

CREATE OR REPLACE FUNCTION api.uuid_v4() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE SUPPORT core.copy_support AS 'MODULE_PATHNAME', 'uuid_v4_wrapper';
COMMENT ON FUNCTION api.uuid_v4() IS 'a random UUID';

CREATE OR REPLACE FUNCTION @extschema@._uuid_v4_for_copy(internal) RETURNS uuid
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v4_wrapper';

CREATE OR REPLACE FUNCTION api.uuid_v5(namespace uuid, name text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v5_wrapper';
COMMENT ON FUNCTION api.uuid_v5(uuid, text) IS 'the UUID of a name, by SHA-1';

CREATE OR REPLACE FUNCTION api.uuid_v6() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE SUPPORT core.copy_support AS 'MODULE_PATHNAME', 'uuid_v6_wrapper';
COMMENT ON FUNCTION api.uuid_v6() IS 'a version 6 UUID with a random node';

CREATE OR REPLACE FUNCTION @extschema@._uuid_v6_for_copy(internal) RETURNS uuid
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v6_wrapper';

CREATE OR REPLACE FUNCTION api.uuid_decode(
    uuid,
    OUT version integer,
    OUT variant text,
    OUT created_at timestamptz,
    OUT clock_sequence integer,
    OUT node macaddr
)
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_decode_wrapper';
COMMENT ON FUNCTION api.uuid_decode(uuid) IS 'the fields of any UUID; NULL where one does not apply';

CREATE OR REPLACE FUNCTION api.uuid_time(uuid) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_time_wrapper';
COMMENT ON FUNCTION api.uuid_time(uuid) IS 'the time of a version 1, 6 or 7 UUID, and NULL for others';
