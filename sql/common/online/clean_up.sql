-- After the cut-over.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_revalidate(part regclass) RETURNS void
    LANGUAGE sql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT @extschema@._snowflake_run_answer(format(
        'SELECT format(''ALTER TABLE %%s VALIDATE CONSTRAINT %%I'', %2$s::regclass, name)
         FROM %1$s._snowflake_unvalidated(%2$s::oid) AS name',
        '@extschema@', part::oid));
$$;
COMMENT ON FUNCTION @extschema@._snowflake_revalidate(regclass)
    IS 'internal: a step of an online plan, which validates the constraints that the cut-over made again';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_finish_sql(part regclass) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT @extschema@._snowflake_require_step(@extschema@._snowflake_shadowed(part::oid) = '{}',
        format('%s has not been cut over', part));
    SELECT @extschema@._snowflake_require_step(false, format('%I on %s has not been validated', name, part))
    FROM @extschema@._snowflake_unvalidated(part::oid) AS name;
    SELECT format('ALTER TABLE %s DROP CONSTRAINT "~snowflake_state"', part)
    WHERE @extschema@._snowflake_state(part::oid) IS NOT NULL;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_finish_sql(regclass)
    IS 'internal: the statement that removes a table''s notes; fails while they are needed';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_finish(part regclass) RETURNS void
    LANGUAGE sql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT @extschema@._snowflake_briefly(format('SELECT ARRAY(SELECT %s FROM (%s) AS statement)::text', part::oid, statements_sql),
        statements_sql)
    FROM format('SELECT %s._snowflake_finish_sql(%s::regclass)', '@extschema@', part::oid) AS statements_sql;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_finish(regclass) IS 'internal: the last step of an online plan for a table';
