-- The functions and procedures of snowflake_id.
CREATE OR REPLACE FUNCTION our.routines() RETURNS SETOF oid LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT objid FROM pg_extension e JOIN pg_depend ON (refclassid, refobjid) = ('pg_extension'::regclass, e.oid)
    WHERE (extname, deptype, classid) = ('snowflake_id', 'e', 'pg_proc'::regclass);
$$;
