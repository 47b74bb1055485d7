-- Linters ask every function for a search path. One with a parsed body needs none, and the others here name
-- everything in full. But where a path costs no speed, it is given all the same.
--
-- These go without: procedures that commit, which PostgreSQL allows no settings, and what runs for each row.
-- A path would keep the planner from inlining that. A constant is worked out once, so it is not among them.

DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN
        WITH RECURSIVE pathless AS (
            SELECT * FROM pg_proc WHERE oid IN (SELECT our.routines()) AND proconfig IS NULL
        ), calls (caller, called) AS (
            SELECT objid, refobjid FROM pg_depend
            WHERE (classid, refclassid) = ('pg_proc'::regclass, 'pg_proc'::regclass)
            UNION
            -- PostgreSQL does not record what a body in a string calls.
            SELECT caller.oid, called.oid FROM pathless caller, pathless called WHERE strpos(caller.prosrc, called.proname || '(') > 0
        ), for_each_row (oid) AS (
            SELECT oid FROM pathless WHERE prokind = 'f' AND NOT starts_with(proname, '_')
                -- Of the functions that have a path, this one is in a hurry too.
                OR strpos((SELECT prosrc FROM pg_proc WHERE oid = 'our.next_locked'::regproc), proname || '(') > 0
            UNION
            SELECT called FROM for_each_row JOIN calls ON caller = oid
        )
        SELECT oid FROM pathless
        WHERE prokind = 'f' AND (oid NOT IN (TABLE for_each_row) OR pronargs = 0 AND provolatile = 'i')
    LOOP
        EXECUTE format('ALTER ROUTINE %s SET search_path = pg_catalog, pg_temp', routine);
    END LOOP;
END
$$;
