-- The planner's support for our functions: see src/pg/planner/. It lets COPY batch its inserts, through a
-- twin named _<name>_for_copy. It checks layouts, and loads the library in time for its hooks.
CREATE OR REPLACE FUNCTION core.copy_support(internal) RETURNS internal
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_copy_support_wrapper';
