-- Drivers send a layout as text. The planner still folds a constant one, as both conversions are immutable.

CREATE CAST (text AS api.snowflake_layout) WITH INOUT AS IMPLICIT;
COMMENT ON CAST (text AS api.snowflake_layout) IS 'a layout as a driver sends it';
CREATE CAST (varchar AS api.snowflake_layout) WITH INOUT AS IMPLICIT;
COMMENT ON CAST (varchar AS api.snowflake_layout) IS 'a layout as a driver sends it';
