-- Whoever owns the extension can add objects of their own to it. CREATE OR REPLACE would leave such a
-- function theirs, for a superuser to call later. All that we make belongs to a superuser.

CREATE FUNCTION tool.planted() RETURNS text LANGUAGE sql STABLE AS $$
    WITH member AS (
        SELECT classid, objid FROM pg_extension e
        JOIN pg_depend ON (refclassid, refobjid, deptype) = ('pg_extension'::regclass, e.oid, 'e') WHERE extname = 'snowflake_id'
    ), owned (classid, objid, owner) AS (
        -- This lists the owner of every kind of object, but for the roles that PostgreSQL itself defines.
        SELECT classid, objid, refobjid FROM pg_shdepend JOIN pg_database d ON d.oid = dbid
        WHERE datname = current_database() AND deptype = 'o'
        UNION ALL SELECT tableoid, oid, proowner FROM pg_proc
        UNION ALL SELECT tableoid, oid, typowner FROM pg_type
        UNION ALL SELECT tableoid, oid, relowner FROM pg_class
        UNION ALL SELECT tableoid, oid, oprowner FROM pg_operator
        -- A cast belongs to the owners of its types.
        UNION ALL SELECT c.tableoid, c.oid, typowner FROM pg_cast c JOIN pg_type t ON t.oid IN (castsource, casttarget)
    )
    SELECT string_agg(DISTINCT pg_describe_object(classid, objid, 0), ', ')
    FROM member JOIN owned USING (classid, objid) JOIN pg_roles r ON r.oid = owner WHERE NOT rolsuper;
$$;
-- The transaction's snapshot may be older than a member.
CREATE FUNCTION latest.planted() RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_latest_wrapper';
-- This changes nothing, but locks the extension: no member is added until the update has ended.
ALTER FUNCTION tool.planted() NO DEPENDS ON EXTENSION snowflake_id;

DO $$
DECLARE
    planted CONSTANT text := latest.planted();
BEGIN
    IF planted IS NOT NULL THEN
        RAISE insufficient_privilege USING MESSAGE = 'snowflake_id has members that no superuser owns: ' || planted,
            HINT = 'Take each out with ALTER EXTENSION snowflake_id DROP, drop or rename it, and update again.';
    END IF;
END
$$;
DROP FUNCTION tool.planted(), latest.planted();
