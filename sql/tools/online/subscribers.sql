-- Subscribers of the tables. Their columns must be wide before the first large key arrives.
--
-- A publication of all tables also sends the shadows and logs. A subscriber ignores the changes of a
-- table that it has not subscribed to, but only if it has one of that name, with those columns.

-- Fails if new shadows would stall the subscribers of a publication of all tables.
CREATE OR REPLACE FUNCTION tool.require_ready_subscribers(scope record.scope, subscribers_ready boolean) RETURNS void
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT tool.require(subscribers_ready, '55000',
        format('cannot %s online yet: publication %I is FOR ALL TABLES, and would also send the shadows', scope.subject, pubname),
        'Run the rows of snowflake_subscriber_plan() on each subscriber. Then pass subscribers_ready => true.')
    FROM pg_publication WHERE puballtables
        AND EXISTS (SELECT FROM tool.copied_tables(scope.narrow)
            WHERE oid <> ALL (tool.excepting(part)) AND tool.phase(tool.shadow_of(part)) = 'add shadows');
$$;

-- A statement that widens a subscriber's column: with snowflake_id if it has that, which also handles its views.
CREATE OR REPLACE FUNCTION tool.widen_subscriber_sql(tbl regclass, col name, type regtype) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT format('DO %L', format($body$BEGIN
    IF to_regclass(%1$L) IS NULL OR NOT EXISTS (SELECT FROM pg_attribute WHERE (attrelid, attname) = (to_regclass(%1$L), %2$L)
        AND atttypid::regtype::text ~ '^(smallint|integer)' AND attinhcount = 0) THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM pg_subscription s JOIN pg_subscription_rel ON srsubid = s.oid
        WHERE to_regclass(%1$L) IN (srrelid, pg_partition_root(srrelid)) AND subbinary) THEN
        RAISE 'a binary subscription needs equal types' USING HINT = 'First run ALTER SUBSCRIPTION ... SET (binary = false).';
    ELSIF to_regproc(%4$L) IS NOT NULL THEN
        PERFORM %4$s(%1$L::regclass, %2$L::name);
    ELSE
        -- All locks first, and with no long wait, or this could deadlock with the subscription.
        SET LOCAL lock_timeout = '100ms';
        LOOP
            BEGIN
                EXECUTE 'LOCK ' || concat_ws(', ', %1$L, (
                    SELECT string_agg(linked::regclass::text, ', ') FROM pg_constraint, unnest(ARRAY[conrelid, confrelid]) AS linked
                    WHERE contype = 'f' AND to_regclass(%1$L) IN (conrelid, confrelid)));
                EXIT;
            EXCEPTION WHEN lock_not_available THEN
                PERFORM pg_sleep(0.1);
            END;
        END LOOP;
        ALTER TABLE %1$s ALTER COLUMN %2$I TYPE %3$s;
    END IF;
END$body$, tbl, col, regexp_replace(type::text, '^\w+', 'bigint'), 'api.snowflake_widen'));
$$;

-- A statement that makes the stand-ins for a table's shadow and log. They stay empty, so text suits every column.
CREATE OR REPLACE FUNCTION tool.stubs_sql(part oid) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH stub (name, columns) AS (
        SELECT relname::text, ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = part AND attnum > 0 AND NOT attisdropped)
            || '{_snowflake_source}'
        FROM pg_class WHERE oid = part
        UNION ALL
        SELECT '_snowflake_log_' || part, ARRAY(SELECT 'key_' || generate_subscripts(tool.row_key(part), 1)) || '{file, writer, next_page}'
    )
    SELECT format('DO %L', format('BEGIN CREATE SCHEMA IF NOT EXISTS _snowflake_shadow_%s; %s END', part, string_agg(
        format('CREATE TABLE IF NOT EXISTS %1$s (); ALTER TABLE %1$s %2$s;', format('_snowflake_shadow_%s.%I', part, name),
            (SELECT string_agg(format('ADD IF NOT EXISTS %I text', col), ', ') FROM unnest(columns) AS col)), ' ')))
    FROM stub;
$$;

-- The statements to run on each subscriber.
CREATE OR REPLACE FUNCTION tool.subscriber_plan(tbl regclass, col name) RETURNS TABLE (step integer, sql text, warning text)
    LANGUAGE sql STABLE @reader@ AS $$
    WITH scope AS MATERIALIZED (
        SELECT * FROM tool.scope_of(tool.request_for(tbl, col, NULL, false))
    ), published AS MATERIALIZED (
        -- A publication sends either the partitions or their root, and a subscriber may have either.
        SELECT DISTINCT coalesce(pg_partition_root(c.oid), c.oid) AS root
        FROM pg_publication_tables JOIN pg_namespace n ON nspname = schemaname
        JOIN pg_class c ON (relname, relnamespace) = (tablename, n.oid)
    ), work (stage, sql, warning) AS (
        SELECT 1 + tool.depth(relation), tool.widen_subscriber_sql(relation::regclass, attname, atttypid::regtype), concat(
            'This locks the subscriber''s table while it is rewritten.',
            (SELECT ' It fails if the column is a partition key there too; such a subscriber needs a new table.'
             FROM pg_partitioned_table WHERE partrelid = relation AND number = ANY (partattrs)))
        FROM scope, unnest(narrow) JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE coalesce(pg_partition_root(relation), relation) IN (TABLE published)
        UNION ALL
        SELECT 0, tool.stubs_sql(part),
            format(
                'Only the online way needs this. Once the subscriber is past the cut-over: DROP SCHEMA _snowflake_shadow_%s CASCADE;', part)
        FROM scope, tool.copied_tables(narrow) WHERE EXISTS (SELECT FROM pg_publication WHERE puballtables AND oid <> ALL (tool.excepting(part)))
    )
    SELECT row_number() OVER (ORDER BY stage = 0, stage, sql COLLATE "C")::integer, sql || ';', warning FROM work ORDER BY 1;
$$;
