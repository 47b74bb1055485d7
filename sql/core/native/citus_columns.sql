-- Citus has each copy of a replicated table fill a new column by itself, so our defaults would give each other values.

-- It runs for any role's ALTER TABLE, so it names nothing of ours.
CREATE OR REPLACE FUNCTION core.refuse_diverging_column() RETURNS event_trigger
    LANGUAGE plpgsql @pinned@ AS $$
DECLARE
    tbl CONSTANT regclass := pg_event_trigger_table_rewrite_oid();
    replicated regclass;
    col name;
    has_rows boolean;
BEGIN
    -- That bit says that a new column gets its default.
    IF to_regclass('pg_dist_placement') IS NULL OR pg_event_trigger_table_rewrite_reason() & 2 = 0 THEN
        RETURN;
    END IF;
    -- Only a copy itself can be read here: during an ALTER TABLE, Citus answers no query on the table that it stands for.
    SELECT logicalrelid INTO replicated FROM pg_dist_shard JOIN pg_dist_placement USING (shardid)
    WHERE to_regclass(shard_name(logicalrelid, shardid, skip_qualify_public => false)) = tbl
    GROUP BY logicalrelid, shardid HAVING count(*) > 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    WITH RECURSIVE called (col, classid, objid) AS (
        SELECT attname, coalesce(d.tableoid, 'pg_type'::regclass), coalesce(d.oid, atttypid)
        FROM pg_attribute a LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = tbl AND attnum > 0 AND age(a.xmin) <= 0 AND age(coalesce(d.xmin, a.xmin)) <= 0
        UNION
        SELECT called.col, refclassid, refobjid FROM called JOIN pg_depend USING (classid, objid) WHERE refclassid = 'pg_proc'::regclass
    )
    SELECT called.col INTO col FROM called JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
    WHERE provolatile = 'v' AND (probin LIKE '%snowflake_id' OR prosrc ~* '(snowflake_next\w+|gen_snowflake|gen_ulid|uuid_v\d)\s*\(');
    IF FOUND THEN
        EXECUTE format('SELECT EXISTS (SELECT FROM %s)', tbl) INTO has_rows;
    END IF;
    IF has_rows THEN
        RAISE feature_not_supported USING MESSAGE = format('each copy of %s would get other values in column %I', replicated, col),
            HINT = 'Add the column with no default, and then set that. Fill the old rows from a local table that holds their keys and new IDs.';
    END IF;
END
$$;

DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'snowflake_id_on_rewrite') THEN
        CREATE EVENT TRIGGER snowflake_id_on_rewrite ON table_rewrite EXECUTE FUNCTION core.refuse_diverging_column();
        COMMENT ON EVENT TRIGGER snowflake_id_on_rewrite IS 'on Citus, keeps the copies of a table from getting different IDs';
    END IF;
END
$$;
