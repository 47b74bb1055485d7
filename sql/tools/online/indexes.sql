-- The indexes of a shadow, and its place among the shadows of partitions.
--
-- While the mirror is off, nobody else writes to a shadow, so its indexes are built plainly. Until the
-- cut-over each is named after the definition that it stands in for, which shows when it is outdated.

-- The name of the index that stands in for this one.
CREATE OR REPLACE FUNCTION tool.stand_in_name(index oid) RETURNS name
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN '_snowflake_index_' || tool.digest(concat(pg_get_indexdef(index), (SELECT reltablespace FROM pg_class WHERE oid = index),
        (SELECT pg_get_constraintdef(own.oid) FROM tool.constraint_of(index) own),
        -- A REINDEX may follow a change of a function or a collation, and shows in a new file.
        (SELECT pg_relation_filenode(index) FROM pg_index
         WHERE indexrelid = index AND (indexprs IS NOT NULL OR indpred IS NOT NULL OR 0 <> ANY (indcollation)))));
END
$$;

-- The primary key, unique or exclusion constraint that an index is for.
CREATE OR REPLACE FUNCTION tool.constraint_of(index oid) RETURNS SETOF pg_constraint
    LANGUAGE plpgsql STABLE STRICT ROWS 1 @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY SELECT c.* FROM pg_index JOIN pg_constraint c ON (conrelid, conindid) = (indrelid, index)
        WHERE indexrelid = index AND contype IN ('p', 'u', 'x');
END
$$;

-- A table's indexes, each with its stand-in or NULL.
CREATE OR REPLACE FUNCTION tool.index_pairs(shadow record.shadow) RETURNS TABLE (index oid, name name, stand_in oid)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY SELECT indexrelid, wanted, (SELECT oid FROM pg_class WHERE (relname, relnamespace) = (wanted, shadow.schema))
        FROM pg_index, tool.stand_in_name(indexrelid) AS wanted WHERE indrelid = shadow.tbl ORDER BY indexrelid;
END
$$;

-- The statements that build the stand-in for an index.
CREATE OR REPLACE FUNCTION tool.stand_in_sql(shadow record.shadow, index oid, name name) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN (
        SELECT concat_ws('; ',
            format('SET LOCAL default_tablespace = %L', coalesce((SELECT spcname FROM pg_tablespace WHERE oid = reltablespace), '')),
            tool.keep_spelling(is_widened, CASE WHEN own.oid IS NULL OR is_built_first
                THEN format(head, name, only_sql, shadow.copy::regclass) || substr(pg_get_indexdef(index), length(old_head) + 1)
                ELSE format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s', shadow.copy::regclass, name, pg_get_constraintdef(own.oid))
            END),
            (SELECT format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s USING INDEX %2$I %4$s', shadow.copy::regclass, name,
                CASE own.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END,
                CASE WHEN own.condeferred THEN 'INITIALLY DEFERRED' WHEN own.condeferrable THEN 'DEFERRABLE' END) WHERE is_built_first),
            -- The definition of a key leaves out its options.
            (SELECT format('ALTER INDEX %s.%I SET (%s)', shadow.schema::regnamespace, name, tool.options_sql(reloptions))
             WHERE own.contype IN ('p', 'u') AND reloptions IS NOT NULL AND relkind = 'i' AND NOT is_built_first),
            (SELECT string_agg(format('ALTER INDEX %s.%I ALTER COLUMN %s SET STATISTICS %s', shadow.schema::regnamespace, name, attnum,
                attstattarget), '; ') FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 AND relkind = 'i'))
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid LEFT JOIN tool.constraint_of(index) own ON true,
            -- Adding a key would lock the shadow against pg_dump for the whole build.
            LATERAL (SELECT own.contype IN ('p', 'u') AND relkind = 'i' AND NOT indisexclusion) AS key (is_built_first),
            concat('CREATE ', CASE WHEN indisunique THEN 'UNIQUE ' END, 'INDEX %I ON %s%s') AS head,
            concat(CASE relkind WHEN 'I' THEN 'ONLY ' END) AS only_sql,
            format(head, relname, only_sql, indrelid::regclass) AS old_head,
            LATERAL (SELECT index IN (SELECT tool.indexes_on(ARRAY(
                SELECT (attrelid, attnum)::record.column FROM pg_attribute WHERE attrelid = indrelid AND attname = ANY (shadow.wide))))
            ) AS offline (is_widened)
        WHERE indexrelid = index);
END
$$;

-- What a shadow still needs, stage by stage, but of the indexes to build only the next.
-- Later stages are complete only once the earlier ones are done.
CREATE OR REPLACE FUNCTION tool.index_work(shadow record.shadow) RETURNS TABLE (stage integer, subject regclass, sql text)
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    source_index CONSTANT name := '_snowflake_source_' || shadow.tbl;
    wanted CONSTANT name[] := source_index || ARRAY(SELECT name FROM tool.index_pairs(shadow));
BEGIN
    -- An index of a partition can only go with its root.
    RETURN QUERY
        SELECT DISTINCT 1, shadow.tbl::regclass, coalesce(
            (SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM tool.constraint_of(root)),
            format('DROP INDEX %s', root::regclass))
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid, coalesce(pg_partition_root(c.oid)::oid, c.oid) AS root
        WHERE indrelid = shadow.copy AND relname <> ALL (wanted);
    IF shadow.row_key = '{ctid}' AND shadow.file IS NOT NULL THEN
        RETURN QUERY
            SELECT 2, shadow.tbl::regclass, format('CREATE UNIQUE INDEX %1$I ON %2$s (_snowflake_source); '
                'ALTER TABLE %2$s REPLICA IDENTITY USING INDEX %1$I', source_index, shadow.copy::regclass)
            WHERE NOT EXISTS (SELECT FROM pg_class WHERE (relname, relnamespace) = (source_index, shadow.schema));
    END IF;
    RETURN QUERY
        SELECT 3, c.oid::regclass,
            format('SELECT %s(%s); ALTER TABLE %s ATTACH PARTITION %s %s', 'tool.unlist', child.copy,
                shadow.copy::regclass, child.copy::regclass, pg_get_expr(relpartbound, 0))
        FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid, tool.shadow_of(c.oid) AS child
        WHERE inhparent = shadow.tbl AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = child.copy)
        -- With a default partition there, each of the others would scan it.
        ORDER BY pg_get_expr(relpartbound, 0) = 'DEFAULT';
    RETURN QUERY
        SELECT 4, index::regclass, tool.stand_in_sql(shadow, index, name) FROM tool.index_pairs(shadow) WHERE stand_in IS NULL LIMIT 1;
    IF shadow.file IS NULL THEN
        RETURN QUERY
            SELECT 5, inhrelid::regclass, format('ALTER INDEX %s ATTACH PARTITION %s', stand_in::regclass, child::regclass)
            FROM tool.index_pairs(shadow) JOIN pg_inherits ON inhparent = index,
                LATERAL (SELECT min(oid) FROM pg_class WHERE relname = tool.stand_in_name(inhrelid)) AS found (child)
            WHERE NOT EXISTS (SELECT FROM pg_inherits attached WHERE attached.inhrelid = child);
    END IF;
END
$$;

-- Does the next stage of a shadow's work, or builds one index. False if nothing was left.
CREATE OR REPLACE FUNCTION tool.build_next_indexes(shadow record.shadow) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT SET default_tablespace = '' @path@ AS $$
#variable_conflict use_column
DECLARE
    first_stage integer;
    work record;
BEGIN
    FOR work IN SELECT * FROM tool.index_work(shadow) LOOP
        EXIT WHEN work.stage > first_stage;
        first_stage := work.stage;
        BEGIN
            EXECUTE work.sql;
        EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
            RAISE USING ERRCODE = SQLSTATE, MESSAGE = format('%s cannot be made over bigint: %s', work.subject, SQLERRM),
                HINT = 'Correct or drop it, and plan again.';
        END;
    END LOOP;
    RETURN FOUND;
END
$$;

-- One transaction of the step "index". Returns whether the shadow has caught up by now; NULL at the end.
CREATE OR REPLACE FUNCTION tool.index_next(part regclass, has_caught_up boolean) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
DECLARE
    shadow CONSTANT record.shadow := tool.take_shadow(part, 'index', NOT has_caught_up);
    work record;
BEGIN
    SELECT * INTO work FROM tool.index_work(shadow) ORDER BY stage LIMIT 1;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    PERFORM tool.require_step(tool.phase_number(tool.phase(tool.shadow_of(inhrelid))) > tool.phase_number('index'),
        format('the shadow of %s has not been indexed', inhrelid::regclass))
    FROM pg_inherits WHERE inhparent = part;

    -- The batches had different snapshots, so a row or a unique value may be there twice until the shadow catches up.
    IF work.stage > 2 AND shadow.file IS NOT NULL AND NOT has_caught_up THEN
        -- There may be no index to probe.
        SET LOCAL enable_nestloop = off;
        PERFORM tool.catch_up_with_log(shadow, '0');
        RETURN true;
    END IF;
    RAISE NOTICE 'indexing %', work.subject;
    PERFORM tool.build_next_indexes(shadow);
    RETURN has_caught_up;
END
$$;

-- The step "index".
CREATE OR REPLACE PROCEDURE tool.index_table(
    tbl regclass, col name, part regclass,
    force_after interval DEFAULT NULL, max_lag interval DEFAULT NULL
) LANGUAGE plpgsql AS $$
DECLARE
    has_caught_up boolean := false;
BEGIN
    CALL tool.commit(force_after, max_lag);
    IF tool.is_due(tbl, col, part, 'index') THEN
        CALL tool.commit(force_after, max_lag);
        PERFORM tool.stop_mirrors(part, true);
        WHILE has_caught_up IS NOT NULL LOOP
            CALL tool.commit(force_after, max_lag);
            has_caught_up := tool.index_next(part, has_caught_up);
        END LOOP;
    END IF;
END
$$;
