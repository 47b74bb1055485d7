-- What the tools ask of each edition. tools/native/edition.sql has the library's answers.

-- What sets the shard.
CREATE OR REPLACE FUNCTION tool.shard_source() RETURNS text LANGUAGE sql IMMUTABLE
    RETURN 'snowflake_set_shard()';

-- A layout, checked and in its one spelling.
CREATE OR REPLACE FUNCTION tool.spelled(layout api.snowflake_layout) RETURNS api.snowflake_layout
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN core.spelling(core.spec_of(layout));

-- The checks of the tables that only this edition has: none.
CREATE OR REPLACE FUNCTION tool.edition_checks() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT NULL, NULL, NULL, NULL WHERE false;
$$;
