-- The casts that code written for pgx_ulid uses. They are explicit, as the first two lose bits.

CREATE CAST (@extschema@.ulid AS timestamptz) WITH FUNCTION @extschema@.ulid_time(@extschema@.ulid);
COMMENT ON CAST (@extschema@.ulid AS timestamptz) IS 'its time';
CREATE CAST (timestamptz AS @extschema@.ulid) WITH FUNCTION @extschema@.ulid_min(timestamptz);
COMMENT ON CAST (timestamptz AS @extschema@.ulid) IS 'the lowest ULID of that millisecond';
CREATE CAST (@extschema@.ulid AS bytea) WITH FUNCTION @extschema@.ulid_send(@extschema@.ulid);
COMMENT ON CAST (@extschema@.ulid AS bytea) IS 'the 16 bytes';
