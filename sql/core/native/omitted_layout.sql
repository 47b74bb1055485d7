-- What stands for a layout that was left out. The planner shows each to the library, which puts 'twitter' in its place or
-- fails: see src/pg/planner/wrong_layout.rs. It would not show an IMMUTABLE function. With an older library it inlines them.

CREATE OR REPLACE FUNCTION core.omitted_layout() RETURNS api.snowflake_layout
    LANGUAGE sql STABLE PARALLEL SAFE SUPPORT core.copy_support RETURN 'twitter'::api.snowflake_layout;

CREATE OR REPLACE FUNCTION core.omitted_issuing_layout() RETURNS api.snowflake_layout
    LANGUAGE sql STABLE PARALLEL SAFE SUPPORT core.copy_support RETURN 'twitter'::api.snowflake_layout;
