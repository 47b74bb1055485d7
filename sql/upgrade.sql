-- What takes 0.1.0's declarations to this version's. scripts/join-sql appends all of common/.

\ir preamble.sql
\ir native/library_check.sql
\ir native/defaults.sql
\ir native/stored_keys.sql
\ir native/latest.sql

ALTER FUNCTION @extschema@.snowflake_nextvals(integer, @extschema@.snowflake_layout)
    SUPPORT @extschema@._snowflake_copy_support;
