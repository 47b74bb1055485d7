-- For each preset with shards, a hash operator class that partitions by the shard inside a key.
-- It keeps bigint's own equality, so the table can have its primary key and prunes on id = ....

DO $once$
DECLARE
    preset text;
BEGIN
    FOREACH preset IN ARRAY ARRAY['twitter', 'discord', 'instagram', 'sonyflake', 'pgedge', 'js53'] LOOP
        EXECUTE replace($template$
            CREATE FUNCTION core.{preset}_shard_hash(bigint) RETURNS integer
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', '{preset}_shard_hash_wrapper';

            CREATE FUNCTION core.{preset}_shard_hash_extended(bigint, bigint) RETURNS bigint
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
                AS 'MODULE_PATHNAME', '{preset}_shard_hash_extended_wrapper';

            CREATE OPERATOR CLASS api.snowflake_{preset}_shard_ops FOR TYPE bigint USING hash AS
                OPERATOR 1 =,
                FUNCTION 1 core.{preset}_shard_hash(bigint),
                FUNCTION 2 core.{preset}_shard_hash_extended(bigint, bigint);
            COMMENT ON OPERATOR CLASS api.snowflake_{preset}_shard_ops USING hash
                IS 'partitions {preset} IDs so that shard s lands in remainder s % modulus';
            COMMENT ON OPERATOR FAMILY api.snowflake_{preset}_shard_ops USING hash
                IS 'hashes {preset} IDs by shard';
        $template$, '{preset}', preset);
    END LOOP;
END
$once$;
