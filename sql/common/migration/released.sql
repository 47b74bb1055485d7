-- Functions of 0.1.0 that nothing here calls. They stay because a dump names them in its grants.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_steps(key @extschema@._snowflake_column, layout @extschema@.snowflake_layout)
    RETURNS TABLE (sql text, lock text, rewrites boolean, warning text)
    LANGUAGE sql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT left(sql, -1), lock, rewrites, warning
    FROM pg_attribute, @extschema@.snowflake_migration_plan(attrelid::regclass, attname, layout)
    WHERE (attrelid, attnum) = (key.relation, key.number) ORDER BY step;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_steps(@extschema@._snowflake_column, @extschema@.snowflake_layout)
    IS 'internal: the steps of a migration, in order';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_key_warnings(key @extschema@._snowflake_column) RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT @extschema@._snowflake_warnings(ARRAY[attrelid::regclass], ARRAY[attname], NULL::@extschema@.snowflake_layout, true)
    FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_key_warnings(@extschema@._snowflake_column)
    IS 'internal: what a key''s new values may break';
