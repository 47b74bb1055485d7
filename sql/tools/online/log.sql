-- The log, and catching up with it.
--
-- A row of the log is the key of a row that was written, with its writer's transaction ID. A TRUNCATE
-- logs the table's new file instead. That row stays, and loses its writer once the shadow has followed.
-- While a TRUNCATE runs, a row with the file 0 holds the mirror back, as the user's triggers may write and fire it.
-- During the copy, a row with the file 1 says how far that is.

-- The columns by which a table's rows are logged: a unique key that PostgreSQL's own = compares. Failing
-- that it is ctid, which the shadow then keeps in one more column. All partitions go by their root.
CREATE OR REPLACE FUNCTION tool.row_key(part oid) RETURNS name[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    root CONSTANT oid := coalesce(pg_partition_root(part), part);
BEGIN
    -- PostgreSQL 18 lets a published table with generated columns lose rows only if an index is its identity.
    IF EXISTS (SELECT FROM pg_publication WHERE puballtables) THEN
        IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = root AND attgenerated <> '') THEN
            RETURN '{ctid}';
        END IF;
    END IF;
    RETURN coalesce((
        SELECT array_agg(attname ORDER BY place)
        FROM pg_index, generate_series(0, indnkeyatts - 1) AS place
        LEFT JOIN LATERAL (SELECT * FROM pg_attribute WHERE (attrelid, attnum) = (indrelid, indkey[place])) AS a ON true
        LEFT JOIN LATERAL (SELECT opcdefault FROM pg_opclass WHERE oid = indclass[place]) AS class ON true
        WHERE indrelid = root AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL
            AND NOT indisexclusion AND NOT EXISTS (SELECT FROM pg_constraint WHERE (conrelid, contype, convalidated) = (root, 'n', false))
        GROUP BY indexrelid, indisprimary
        -- The types that PostgreSQL defines have OIDs below 16384.
        HAVING bool_and((attnotnull AND opcdefault AND attcollation = indcollation[place] AND tool.base_type(atttypid) < 16384) IS TRUE)
        ORDER BY indisprimary DESC, array_agg(attname ORDER BY place) LIMIT 1
    ), '{ctid}');
END
$$;

-- A shadow's row key, column by column. Names are always quoted, as PL/pgSQL reserves more words than SQL.
CREATE OR REPLACE FUNCTION tool.key_parts(shadow record.shadow) RETURNS TABLE (in_table text, in_shadow text, in_log text, type text)
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT quoted, CASE col WHEN 'ctid' THEN '_snowflake_source' ELSE quoted END, 'key_' || place,
        CASE WHEN col = ANY (shadow.wide) THEN regexp_replace(atttypid::regtype::text, '^\w+', 'bigint')
            ELSE concat(format_type(tool.base_type(atttypid), -1), ' COLLATE ' || nullif(attcollation, 0)::regcollation) END
    FROM unnest(shadow.row_key) WITH ORDINALITY AS key (col, place) JOIN pg_attribute ON (attrelid, attname) = (shadow.tbl, col),
        format('"%s"', replace(col, '"', '""')) AS quoted
    ORDER BY place;
$$;

-- The statements that create a log.
CREATE OR REPLACE FUNCTION tool.log_table_sql(shadow record.shadow) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('CREATE %s TABLE %s (%s, file oid, writer xid8 DEFAULT pg_current_xact_id(), next_page bigint)',
        (SELECT 'UNLOGGED' FROM pg_class WHERE oid = shadow.tbl AND relpersistence = 'u'),
        tool.helper_name(shadow, 'log'), string_agg(in_log || ' ' || type, ', '))
    FROM tool.key_parts(shadow)
    UNION ALL
    SELECT format('CREATE INDEX ON %s (file, writer)', tool.helper_name(shadow, 'log'));
$$;

-- The body of the function that logs.
CREATE OR REPLACE FUNCTION tool.logger_body(shadow record.shadow) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format($body$
        DECLARE
            before %1$s;
            after %1$s;
        BEGIN
            -- Under SET CONSTRAINTS ALL IMMEDIATE, the mirror would run for each row.
            SET CONSTRAINTS %2$s DEFERRED;
            IF TG_WHEN = 'BEFORE' THEN
                INSERT INTO %1$s (file, writer) VALUES (0, NULL);
                RETURN NULL;
            ELSIF TG_OP = 'TRUNCATE' THEN
                DELETE FROM %1$s WHERE file = 0;
                INSERT INTO %1$s (file) VALUES (pg_relation_filenode(TG_RELID));
                RETURN NULL;
            END IF;
            BEGIN
                %3$s
            EXCEPTION WHEN undefined_column OR datatype_mismatch OR data_exception THEN
                -- A key column has been altered, so the shadow is outdated anyway.
                RETURN NULL;
            END;
            IF TG_OP <> 'INSERT' THEN
                INSERT INTO %1$s VALUES (%4$s);
            END IF;
            IF TG_OP <> 'DELETE' AND before IS DISTINCT FROM after THEN
                INSERT INTO %1$s VALUES (%5$s);
            END IF;
            RETURN NULL;
        END$body$,
        shadow.log::regclass, tool.helper_name(shadow, 'mirror'),
        string_agg(format('before.%1$s := OLD.%2$s; after.%1$s := NEW.%2$s;', in_log, in_table), ' '),
        string_agg('before.' || in_log, ', '), string_agg('after.' || in_log, ', '))
    FROM tool.key_parts(shadow);
$$;

-- The statements that start a log. Its mirror is made too, but left off.
CREATE OR REPLACE FUNCTION tool.trigger_setup_sql(shadow record.shadow) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    -- A writer needs no right on the log. Where row security binds the owner too, the caller must be one who bypasses it.
    definer CONSTANT regrole := (
        SELECT CASE WHEN relforcerowsecurity AND relrowsecurity THEN to_regrole(quote_ident(current_user)) ELSE relowner END
        FROM pg_class WHERE oid = shadow.tbl);
    logger CONSTANT text := tool.helper_name(shadow, 'sync_log') || '()';
    helper record;
BEGIN
    FOR helper IN SELECT * FROM (VALUES
        (logger, tool.logger_body(shadow), ''),
        -- A few keys are to be found by index, however small the planner takes the tables to be.
        (tool.helper_name(shadow, 'sync_mirror') || '()', tool.mirror_body(shadow),
            'SET row_security = off SET jit = off SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off')
    ) AS helpers (named, body, settings) LOOP
        RETURN NEXT format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER '
            '@path@ %s AS %L', helper.named, helper.settings, helper.body);
        RETURN NEXT format('ALTER FUNCTION %s OWNER TO %s', helper.named, definer);
        RETURN QUERY SELECT tool.rights_sql('FUNCTION ' || helper.named, definer,
            ARRAY[makeaclitem(definer, definer, 'EXECUTE', false)]);
    END LOOP;
    RETURN NEXT tool.mirror_trigger_sql(shadow);
    RETURN NEXT format('ALTER TABLE %s DISABLE TRIGGER USER', shadow.log::regclass);
    -- ALWAYS means also under session_replication_role = replica.
    RETURN QUERY
        SELECT format('CREATE OR REPLACE TRIGGER %1$I %2$s ON %3$s FOR EACH %4$s EXECUTE FUNCTION %5$s; '
            'ALTER TABLE %3$s ENABLE ALWAYS TRIGGER %1$I', name, event, shadow.tbl::regclass, unit, logger)
        FROM (VALUES ('~snowflake_log', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW'),
            ('~snowflake_truncating', 'BEFORE TRUNCATE', 'STATEMENT'),
            ('~snowflake_truncate', 'AFTER TRUNCATE', 'STATEMENT')) AS triggers (name, event, unit);
END
$$;

-- A statement that copies a table's rows into its shadow, up to the word WHERE.
CREATE OR REPLACE FUNCTION tool.copy_rows_sql(shadow record.shadow) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('INSERT INTO %s (%s%s) SELECT %2$s%4$s FROM ONLY %5$s WHERE', shadow.copy::regclass, columns,
        CASE shadow.row_key WHEN '{ctid}' THEN ', _snowflake_source' END, CASE shadow.row_key WHEN '{ctid}' THEN ', ctid' END,
        shadow.tbl::regclass)
    FROM (
        SELECT string_agg(format('"%s"', replace(attname, '"', '""')), ', ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid = shadow.tbl AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    ) AS stored (columns);
$$;

-- A statement that takes keys from the log and copies those rows again: a mirror's own, or all from $1 on.
-- As one statement it has one snapshot. It must take all keys that the snapshot shows, or a unique value
-- that has moved between rows would be there twice. For the same reason, the count makes the INSERT wait.
CREATE OR REPLACE FUNCTION tool.catch_up_sql(shadow record.shadow, is_mirror boolean) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('WITH logged AS (DELETE FROM %1$s WHERE file IS NULL AND writer %2$s RETURNING %3$s), '
            'removed AS (DELETE FROM %4$s WHERE (%5$s) IN (TABLE logged) RETURNING 1) '
            '%6$s (%7$s) IN (TABLE logged) AND (SELECT count(*) FROM removed) >= 0',
        shadow.log::regclass, CASE WHEN is_mirror THEN '= pg_current_xact_id()' ELSE '>= $1' END, string_agg(in_log, ', '),
        shadow.copy::regclass, string_agg(in_shadow, ', '), tool.copy_rows_sql(shadow), string_agg(in_table, ', '))
    FROM tool.key_parts(shadow);
$$;

-- Makes a shadow equal to its table as it is now. The caller has locked the table against TRUNCATE, and
-- knows that the log holds no key of a writer below the horizon. Returns the next such horizon.
CREATE OR REPLACE FUNCTION tool.catch_up_with_log(shadow record.shadow, horizon xid8) RETURNS xid8
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off @path@ AS $$
DECLARE
    next_horizon CONSTANT xid8 := pg_snapshot_xmin(pg_current_snapshot());
    truncations bigint;
BEGIN
    EXECUTE format('UPDATE %s SET writer = NULL WHERE file IS NOT NULL AND writer IS NOT NULL', shadow.log::regclass);
    GET DIAGNOSTICS truncations = ROW_COUNT;
    -- Every row that the table has now was written since, and so is in the log.
    IF truncations > 0 THEN
        EXECUTE format('TRUNCATE %s', shadow.copy::regclass);
    END IF;
    EXECUTE tool.catch_up_sql(shadow, false) USING horizon;
    RETURN next_horizon;
END
$$;

-- How many entries a log has from writers at or above a horizon. The index spares it the dead rows of older ones.
CREATE OR REPLACE FUNCTION tool.backlog(log oid, horizon xid8) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT SET enable_seqscan = off @reader@ AS $$
#variable_conflict use_column
DECLARE
    entries bigint;
BEGIN
    EXECUTE format('SELECT count(*) FROM %s WHERE file IS NULL AND writer >= $1 OR file IS NOT NULL AND writer >= $1', log::regclass)
    INTO entries USING horizon;
    RETURN entries;
END
$$;
