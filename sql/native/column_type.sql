-- The one type that common/ uses. It stands here because a type cannot be made again with OR REPLACE.

CREATE TYPE @extschema@._snowflake_column AS (relation oid, number smallint);
COMMENT ON TYPE @extschema@._snowflake_column IS 'internal: a column of a table';
