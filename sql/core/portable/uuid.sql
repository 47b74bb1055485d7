-- UUIDv7 (RFC 9562). The variant and the random bits are those of gen_random_uuid().

-- A time, the version and 12 more bits, before the second half of a UUID.
CREATE OR REPLACE FUNCTION core.v7(ms bigint, fraction bigint, tail uuid) RETURNS uuid
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN encode(overlay(uuid_send(tail) PLACING int8send((ms << 16) | (7 << 12) | fraction) FROM 1), 'hex')::uuid;

-- A time in Unix milliseconds, if a UUIDv7 can hold it.
CREATE OR REPLACE FUNCTION core.v7_ms(at timestamptz) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @pinned@ AS $$
BEGIN
    IF at < 'epoch' OR at >= '10889-08-02 05:31:50.656+00' THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('time %s does not fit a UUIDv7', at),
            HINT = 'Give a time from 1970-01-01 and before 10889-08-02 05:31:50.656 UTC.';
    END IF;
    RETURN floor(extract(epoch FROM at) * 1000);
END
$$;

-- A UUIDv7 of a microsecond.
-- The microseconds fill rand_a, as in section 6.2, method 3. A call takes longer than one of them.
-- The time is used once, so that the planner can inline a reading of the clock: 512/125 gives 4096ths of a millisecond.
CREATE OR REPLACE FUNCTION core.v7_from(unix_us bigint) RETURNS uuid LANGUAGE sql VOLATILE PARALLEL SAFE
    RETURN encode(overlay(uuid_send(gen_random_uuid())
        PLACING int8send(overlay((unix_us * 512 / 125)::bit(60) PLACING B'0111' FROM 49 FOR 0)::bigint) FROM 1), 'hex')::uuid;

-- The clock, in Unix microseconds.
CREATE OR REPLACE FUNCTION core.now_us() RETURNS bigint LANGUAGE sql VOLATILE PARALLEL SAFE
    RETURN date_part('epoch', clock_timestamp()) * 1000000::float8;

-- It was released in PL/pgSQL: see "Two promises" in CONTRIBUTING.md. A definer, so that it needs no USAGE on our schema.
CREATE OR REPLACE FUNCTION api.uuid_v7() RETURNS uuid LANGUAGE plpgsql VOLATILE PARALLEL SAFE SECURITY DEFINER AS $$
BEGIN
    RETURN core.v7_from(core.now_us());
END
$$;
COMMENT ON FUNCTION api.uuid_v7() IS 'a time-ordered UUID, which follows the clock';

CREATE OR REPLACE FUNCTION api.uuid_v7(at timestamptz) RETURNS uuid LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    RETURN core.v7(core.v7_ms(at),
        ('x' || left(gen_random_uuid()::text, 3))::bit(12)::bigint, gen_random_uuid());
COMMENT ON FUNCTION api.uuid_v7(timestamptz) IS 'a UUIDv7 with the given time and a random rest';

CREATE OR REPLACE FUNCTION api.uuid_v7_min(at timestamptz) RETURNS uuid LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN core.v7(core.v7_ms(at), 0::bigint, uuid '00000000-0000-0000-8000-000000000000');
COMMENT ON FUNCTION api.uuid_v7_min IS 'the lowest UUIDv7 of a millisecond';

CREATE OR REPLACE FUNCTION api.uuid_v7_max(at timestamptz) RETURNS uuid LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN core.v7(core.v7_ms(at), 4095::bigint, uuid '00000000-0000-0000-bfff-ffffffffffff');
COMMENT ON FUNCTION api.uuid_v7_max IS 'the highest UUIDv7 of a millisecond';

-- The time of a count of 100 ns since 1582.
CREATE OR REPLACE FUNCTION core.gregorian(hex_ticks text) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN timezone(interval '0', timestamp '1582-10-15' + make_interval(
        days => (('x' || hex_ticks)::bit(60)::bigint / 864000000000)::integer,
        secs => ('x' || hex_ticks)::bit(60)::bigint % 864000000000 / 10 / 1000000::float8));

CREATE OR REPLACE FUNCTION api.uuid_time(uuid) RETURNS timestamptz LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN get_byte(uuid_send($1), 8) >> 6 = 2 THEN CASE get_byte(uuid_send($1), 6) >> 4
        WHEN 7 THEN core.at(('x' || encode(uuid_send($1), 'hex'))::bit(48)::bigint)
        WHEN 6 THEN core.gregorian(left($1::text, 8) || substr($1::text, 10, 4) || substr($1::text, 16, 3))
        WHEN 1 THEN core.gregorian(substr($1::text, 16, 3) || substr($1::text, 10, 4) || left($1::text, 8))
    END END;
COMMENT ON FUNCTION api.uuid_time IS 'the time of a version 1, 6 or 7 UUID, and NULL for others';
