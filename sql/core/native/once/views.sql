-- The views.

CREATE VIEW api.snowflake_layouts AS
    SELECT layout::text AS name, layout, info.*
    FROM core.presets() AS layout, api.snowflake_layout_info(layout) AS info;
COMMENT ON VIEW api.snowflake_layouts IS 'the named layouts, with their capacity and end';
GRANT SELECT ON api.snowflake_layouts TO PUBLIC;

CREATE VIEW api.snowflake_status AS SELECT * FROM core.status();
COMMENT ON VIEW api.snowflake_status IS 'the state of the generator; counters run from the server''s start';
GRANT SELECT ON api.snowflake_status TO PUBLIC;

CREATE VIEW api.snowflake_backends AS SELECT * FROM core.backends();
COMMENT ON VIEW api.snowflake_backends
    IS 'a row for each generator; those of other sessions need pg_read_all_stats';
GRANT SELECT ON api.snowflake_backends TO PUBLIC;
