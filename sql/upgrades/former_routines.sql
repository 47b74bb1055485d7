-- Drops the internal routines that this release lacks. The others are replaced in place, so that a running
-- statement still finds them. What one of ours has in its parsed body can go only at the end, by its name.
DO $$
DECLARE
    former oid[];
    dropped text;
BEGIN
    IF '@former@' = '' THEN
        RETURN;
    END IF;
    former := ARRAY(SELECT our.routines());
    SELECT string_agg(oid::regprocedure::text, ', ') INTO dropped FROM pg_proc p
    WHERE oid = ANY (former) AND starts_with(proname, '_') AND pg_has_role(proowner, 'USAGE')
        -- Before 0.3.0 many inner functions had other signatures, of which 0.3.0 kept stubs.
        AND (proname <> ALL ('@routines@')
            OR proname = ANY ('@inner_routines@') AND ('@former@' IN ('0.1.0', '0.2.0') OR prosrc LIKE '%snowflake_id is retired%'))
        AND NOT EXISTS (
            SELECT FROM pg_depend WHERE (refclassid, refobjid) = ('pg_proc'::regclass, p.oid)
                AND (classid = 'pg_amproc'::regclass OR classid = 'pg_proc'::regclass AND objid = ANY (former)));
    IF dropped IS NOT NULL THEN
        EXECUTE 'DROP ROUTINE ' || dropped;
    END IF;
EXCEPTION WHEN dependent_objects_still_exist THEN
    GET STACKED DIAGNOSTICS dropped = PG_EXCEPTION_DETAIL;
    RAISE dependent_objects_still_exist USING MESSAGE = 'objects of this database use internal functions that snowflake_id no longer has',
        DETAIL = dropped, HINT = 'Nothing was changed. Drop those objects, and upgrade again.';
END
$$;
