-- The functions and procedures of snowflake_id.
CREATE OR REPLACE FUNCTION core.routines() RETURNS SETOF oid LANGUAGE sql STABLE @pinned@ AS $$
    SELECT objid FROM pg_extension e JOIN pg_depend ON (refclassid, refobjid) = ('pg_extension'::regclass, e.oid)
    WHERE (extname, deptype, classid) = ('snowflake_id', 'e', 'pg_proc'::regclass);
$$;
