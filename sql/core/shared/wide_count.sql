-- snowflake_nextvals() for a count that is no integer, such as a driver's bigint.
--
-- A second form that took a bigint would make a smallint, or a parameter of unknown type, ambiguous. PostgreSQL
-- prefers double precision for those, and converts a bigint to it unasked.

-- A count as an integer, if it is one.
CREATE OR REPLACE FUNCTION core.whole_count(count double precision) RETURNS integer
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @path@ AS $$
BEGIN
    IF count <> trunc(count) OR count NOT BETWEEN 0 AND 2147483647 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('count %s is not a whole number from 0 to 2147483647', count),
            HINT = 'Give a whole number, and split a larger count over several calls.';
    END IF;
    RETURN count;
END
$$;

CREATE OR REPLACE FUNCTION api.snowflake_nextvals(
    count double precision, layout api.snowflake_layout DEFAULT core.omitted_issuing_layout()
) RETURNS SETOF bigint LANGUAGE sql VOLATILE STRICT
BEGIN ATOMIC
    SELECT api.snowflake_nextvals(core.whole_count(count), layout);
END;
COMMENT ON FUNCTION api.snowflake_nextvals(double precision, api.snowflake_layout) IS 'that many IDs, for a count of any numeric type';
