-- The planner works out a call with constants once, so that the filter around it can use an index.
ALTER FUNCTION api.snowflake_layout_of(regclass, name) SUPPORT core.copy_support;
