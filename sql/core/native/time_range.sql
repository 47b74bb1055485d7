-- What lets the planner turn a filter on a key's time into a range of keys: see src/pg/planner/time_range.rs.

-- The outermost ID whose time can compare so with this one.
CREATE OR REPLACE FUNCTION core.key_bound(at timestamptz, strategy integer, layout api.snowflake_layout)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_key_bound_wrapper';

-- The outermost ULID whose time can compare so with this one.
CREATE OR REPLACE FUNCTION core.key_bound(at timestamptz, strategy integer) RETURNS api.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_key_bound_wrapper';

-- A cast that overflows into an infinity.
CREATE OR REPLACE FUNCTION core.instant(at timestamp) RETURNS timestamptz
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_instant_of_time_wrapper';

-- A cast that overflows into an infinity.
CREATE OR REPLACE FUNCTION core.instant(at date) RETURNS timestamptz
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_instant_of_date_wrapper';
