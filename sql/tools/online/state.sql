-- Migrating a key online: each table with a narrow column is copied into a wide one, its shadow, which
-- then takes its place. Triggers log the key of every row that changes meanwhile. The invariant:
--
--     In every snapshot, a shadow that has been copied equals its table, but for the keys in its log.
--
--   add shadows  shadows.sql and log.sql make the shadow and start the log
--   copy         copy.sql fills the shadow, page by page
--   index        indexes.sql builds its indexes
--   validate     mirror.sql empties the log, and has each writer keep it empty from then on
--   cut over     cut_over.sql waits for older snapshots and locks; swap.sql replaces the tables
--   clean up     clean_up.sql validates the foreign keys and drops the logs
--
-- plan.sql lists the steps that are left. This file works that out from the catalogs, so a step can run
-- twice, late, or after a crash. A step is a procedure that commits. Such a procedure can have no SET
-- clause, so it uses no operator, and leaves all work to entries.
--
-- For the table with OID n, the log is _snowflake_log_n. Its comment holds our notes, as JSON.

-- The shadow that belongs to a log; NULL if this is no log of ours. Any role can make a table of such a
-- name, so the notes never say what is to be dropped: that goes by place, name and owner.
CREATE OR REPLACE FUNCTION tool.shadow_with(log oid) RETURNS record.shadow
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    shadow record.shadow;
    stem name;
BEGIN
    shadow := jsonb_populate_record(shadow, obj_description(log, 'pg_class')::jsonb);
    IF shadow.key IS NULL THEN
        RETURN NULL;
    END IF;
    shadow.log := log;
    SELECT substring(relname FROM '\d+$')::oid, relnamespace, relowner INTO shadow.tbl, shadow.schema, shadow.owner
    FROM pg_class WHERE oid = log;
    stem := '_snowflake_shadow_' || shadow.tbl;
    shadow.copy := (
        SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE (relname, relnamespace, relowner) = (CASE nspname WHEN stem THEN shadow.name ELSE stem END, shadow.schema, shadow.owner));
    RETURN shadow;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

-- The shadow of a table, or NULL.
CREATE OR REPLACE FUNCTION tool.shadow_of(part oid) RETURNS record.shadow
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN tool.shadow_with((
        SELECT min(log.oid) FROM pg_class t JOIN pg_class log USING (relowner, relpersistence)
        WHERE t.oid = part AND log.relname = ('_snowflake_log_' || part)::name));
END
$$;

-- Every shadow of this database, also those whose table is gone.
CREATE OR REPLACE FUNCTION tool.all_shadows() RETURNS SETOF record.shadow
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT shadow FROM pg_class, tool.shadow_with(oid) AS shadow
    WHERE relname ~ '^_snowflake_log_[0-9]+$' AND relkind = 'r' AND relpersistence <> 't' AND shadow.log IS NOT NULL;
$$;

-- Saves the notes of a shadow.
CREATE OR REPLACE FUNCTION tool.save(shadow record.shadow) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    EXECUTE format('COMMENT ON TABLE %s IS %L', shadow.log::regclass, to_jsonb(shadow) - '{tbl, log, copy, schema, owner}'::text[]);
END
$$;

-- The quoted name of one of a shadow's helpers, with its schema.
CREATE OR REPLACE FUNCTION tool.helper_name(shadow record.shadow, kind text) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
BEGIN
    RETURN format('%s._snowflake_%s_%s', shadow.schema::regnamespace, kind, shadow.tbl);
END
$$;

-- A digest of all that a shadow was made from. What is not in it is read anew at the cut-over.
CREATE OR REPLACE FUNCTION tool.definition(part oid) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN tool.digest(concat_ws(' ', tool.row_key(part),
        (SELECT (relname, relnamespace::regnamespace, relam, reltablespace, relforcerowsecurity, relpartbound)
            FROM pg_class WHERE oid = part),
        tool.is_under_row_security(part),
        -- A column's row gets a new xmin with any change, even one that is taken back after writes were mirrored wrongly.
        ARRAY(SELECT (attnum, a.xmin, adbin)::text
            FROM pg_attribute a LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> ''
            WHERE attrelid = part AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
        ARRAY(SELECT (oid, conname)::text FROM pg_constraint
            WHERE conrelid = part AND contype IN ('c', 'n') AND convalidated ORDER BY oid),
        -- What a default partition may hold depends on its siblings.
        (SELECT (inhparent, ARRAY(
                SELECT inhrelid FROM pg_inherits sibling WHERE sibling.inhparent = own.inhparent AND partdefid = part ORDER BY 1))
            FROM pg_inherits own JOIN pg_partitioned_table ON partrelid = inhparent WHERE inhrelid = part),
        -- Likewise for our triggers, which may have been off for a while.
        ARRAY(SELECT xmin FROM pg_trigger WHERE tgrelid = part AND starts_with(tgname, '~snowflake_') ORDER BY tgname)));
END
$$;

-- Whether a shadow still fits its table, and the log has missed nothing. A rewrite, as by VACUUM FULL or
-- ALTER COLUMN TYPE, fires no trigger, but gives the table a new file. The log notes the file of a TRUNCATE.
CREATE OR REPLACE FUNCTION tool.is_current(shadow record.shadow) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    -- Not pg_relation_filenode(), which may know of a TRUNCATE that this snapshot does not find in the log.
    file CONSTANT oid := (SELECT nullif(relfilenode, 0) FROM pg_class WHERE oid = shadow.tbl);
    has_known_file boolean := file IS NOT DISTINCT FROM shadow.file;
BEGIN
    IF shadow.copy IS NULL OR shadow.definition IS DISTINCT FROM tool.definition(shadow.tbl) THEN
        RETURN false;
    ELSIF NOT has_known_file AND pg_has_role(shadow.owner, 'USAGE') THEN
        EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE file = $1)', shadow.log::regclass) INTO has_known_file USING file;
    END IF;
    RETURN has_known_file;
END
$$;

-- The next phase of a table that is to be copied.
CREATE OR REPLACE FUNCTION tool.phase(shadow record.shadow) RETURNS text
    LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
BEGIN
    IF tool.is_current(shadow) IS NOT TRUE THEN
        RETURN 'add shadows';
    ELSIF shadow.next_page < shadow.end_page THEN
        RETURN 'copy';
    ELSIF EXISTS (SELECT FROM tool.index_work(shadow)) THEN
        RETURN 'index';
    -- A partitioned table has no file, and no rows of its own.
    ELSIF shadow.file IS NOT NULL AND NOT (shadow.is_counted AND tool.mirror_xid(shadow.log) IS NOT NULL) THEN
        RETURN 'validate';
    END IF;
    RETURN 'cut over';
END
$$;

-- The place of a phase in their order.
CREATE OR REPLACE FUNCTION tool.phase_number(phase text) RETURNS integer LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN array_position(ARRAY['add shadows', 'copy', 'index', 'validate', 'cut over'], phase);

-- Raises an error unless a step's precondition holds.
CREATE OR REPLACE FUNCTION tool.require_step(is_done boolean, missing text) RETURNS void
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT tool.require(is_done, '55000', 'an earlier step is not done: ' || missing,
        'Nothing was lost. Call snowflake_online_plan() again and run the steps that it lists, or call snowflake_online_migrate().');
$$;

-- Fails unless each statement reads what is committed by then, as after tool.commit().
CREATE OR REPLACE FUNCTION tool.require_fresh_snapshots() RETURNS void
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT tool.require(current_setting('transaction_isolation') = 'read committed', '0A000',
        'this part of an online migration needs READ COMMITTED', 'Run the steps as snowflake_online_plan() lists them.');
$$;

-- A table's shadow, kept from other migrating sessions until this transaction ends. The locks stop no
-- reader or writer. It fails unless all phases before this one are done.
CREATE OR REPLACE FUNCTION tool.take_shadow(part oid, phase text, reads_table boolean) RETURNS record.shadow
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    shadow record.shadow;
    next_phase text;
BEGIN
    PERFORM tool.require_owner(part), tool.require_fresh_snapshots();
    -- The table comes first, as it does for a writer.
    IF reads_table THEN
        EXECUTE format('LOCK TABLE ONLY %s IN ACCESS SHARE MODE', part::regclass);
    END IF;
    shadow := tool.shadow_of(part);
    IF shadow.copy IS NOT NULL THEN
        EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', shadow.copy::regclass);
        shadow := tool.shadow_of(part);
    END IF;
    next_phase := tool.phase(shadow);
    PERFORM tool.require_step(tool.phase_number(next_phase) >= tool.phase_number(phase),
        format('%s needs the phase "%s"', part::regclass, next_phase));
    PERFORM tool.keep_unpublished(shadow);
    RETURN shadow;
END
$$;

-- Whether a step has work in a table: false once it has been cut over, or is past this phase.
CREATE OR REPLACE FUNCTION tool.is_due(tbl regclass, col name, part regclass, phase text) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT @pinned@ AS $$
DECLARE
    key CONSTANT record.column := tool.integer_column(tbl, col, true);
    shadow record.shadow := tool.shadow_of(part);
BEGIN
    IF shadow.key IS DISTINCT FROM key THEN
        PERFORM tool.require_step(false, format('%s has no shadow', part))
        FROM unnest(tool.narrow(ARRAY(SELECT tool.linked(key)))) WHERE relation = part;
        RETURN false;
    END IF;
    shadow := tool.take_shadow(part, phase, true);
    RETURN tool.next_phase(shadow) = phase;
END
$$;

-- Like tool.phase(), for the owner, who can also see whether the mirror has left keys in the log.
CREATE OR REPLACE FUNCTION tool.next_phase(shadow record.shadow) RETURNS text
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT CASE WHEN phase = 'cut over' AND tool.backlog(shadow.log, '0') > 0 THEN 'validate' ELSE phase END
    FROM tool.phase(shadow) AS phase;
$$;

-- The tables that are being migrated, as far as the caller can see them.
CREATE OR REPLACE FUNCTION tool.online_progress() RETURNS TABLE (tbl regclass, phase text, percent_done numeric)
    LANGUAGE sql STABLE @reader@ AS $$
    WITH shadowed AS MATERIALIZED (
        SELECT s AS shadow, s.*, tool.phase(s) AS phase FROM tool.all_shadows() s JOIN pg_class c ON (c.oid, relowner) = (s.tbl, s.owner)
        WHERE tool.can_see(c.oid)
    ), progress (rank, relation, phase, share) AS (
        SELECT 1, tbl, phase, CASE phase WHEN 'add shadows' THEN 0 WHEN 'copy' THEN tool.next_page(shadow)::numeric / end_page ELSE 1 END
        FROM shadowed
        UNION ALL
        -- A restored dump has the triggers, but no shadow that fits.
        SELECT 2, tgrelid, 'add shadows', 0 FROM pg_trigger WHERE tgname = '~snowflake_log'
        UNION ALL
        SELECT 3, successor, 'clean up', 1 FROM tool.all_shadows() JOIN pg_class c ON (c.oid, relowner) = (successor, owner)
        UNION ALL
        SELECT 3, relation, 'clean up', 1 FROM tool.marked_foreign_keys()
    )
    SELECT DISTINCT ON (relation::regclass::text) relation::regclass, phase, trunc(100.0 * share, 1)
    FROM progress WHERE tool.can_see(relation) ORDER BY relation::regclass::text, rank;
$$;
