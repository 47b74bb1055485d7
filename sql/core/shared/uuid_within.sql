-- A range of time over a column that may also hold other UUIDs.

-- Whether a UUID has the version and the variant of a UUIDv7.
CREATE OR REPLACE FUNCTION core.is_v7(id uuid) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN get_byte(uuid_send(id), 6) >> 4 = 7 AND get_byte(uuid_send(id), 8) >> 6 = 2;

-- The lowest UUIDv7 of a time, which may lie outside of those that one can hold.
CREATE OR REPLACE FUNCTION core.v7_bound(at timestamptz) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN at >= '10889-08-02 05:31:50.656+00' THEN 'ffffffff-ffff-ffff-ffff-ffffffffffff'
        ELSE api.uuid_v7_min(greatest(at, 'epoch')) END;

-- Not STRICT, or it would not be inlined. By "<> 0" the planner takes the version to remove few rows.
CREATE OR REPLACE FUNCTION api.uuid_v7_within(id uuid, from_time timestamptz, to_time timestamptz) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= core.v7_bound(from_time) AND id < core.v7_bound(to_time)
        AND core.is_v7(id)::integer <> 0;
COMMENT ON FUNCTION api.uuid_v7_within(uuid, timestamptz, timestamptz)
    IS 'whether a UUID is a version 7 that was made from from_time and before to_time';
