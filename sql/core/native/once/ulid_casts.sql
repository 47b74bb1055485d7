-- The casts that code written for pgx_ulid uses. They are explicit, as the first two lose bits.
CREATE CAST (api.ulid AS timestamptz) WITH FUNCTION api.ulid_time(api.ulid);
COMMENT ON CAST (api.ulid AS timestamptz) IS 'its time';
CREATE CAST (timestamptz AS api.ulid) WITH FUNCTION api.ulid_min(timestamptz);
COMMENT ON CAST (timestamptz AS api.ulid) IS 'the lowest ULID of that millisecond';
CREATE CAST (api.ulid AS bytea) WITH FUNCTION api.ulid_send(api.ulid);
COMMENT ON CAST (api.ulid AS bytea) IS 'the 16 bytes';
