-- Since 0.4.0 a call fails if it leaves out a layout that cannot be 'twitter', or gives an epoch in seconds. And a key
-- that is too small to hold a time has none. This refuses the upgrade while a stored object would begin to fail, and then
-- rebuilds what would be stale. It reads definitions as text: to plan them would run users' code with the script's rights.
DO $$
DECLARE
    row_security CONSTANT text := current_setting('row_security');
    is_extension CONSTANT boolean := EXISTS (SELECT FROM pg_extension WHERE extname = 'snowflake_id');
    only_layouts text;
    readers oid[];
    it record;
    wanted text;
    keys record.column[];
    is_stale boolean;
    faults text[] := '{}';
    cures text[] := '{}';
    left_to_do text[] := '{}';
    rebuilding text[] := '{}';
    statement text;
BEGIN
    IF '@former@' NOT IN ('0.1.0', '0.2.0', '0.3.0') THEN
        RETURN;
    END IF;
    -- As in a restore, so that the SQL edition can read a table whose index leaves out a layout.
    SET LOCAL row_security = off;
    only_layouts := tool.layout_for_database();
    -- The decoders, and the users' functions that call them.
    readers := ARRAY(
        WITH RECURSIVE reader (oid, name) AS (
            SELECT oid, proname FROM pg_proc WHERE oid IN (SELECT core.routines())
                AND proname IN ('snowflake_time', 'snowflake_shard', 'snowflake_decode', 'snowflake_within')
            UNION
            SELECT p.oid, proname FROM reader, pg_proc p
            WHERE p.oid >= 16384 AND provolatile = 'i' AND CASE WHEN prosqlbody IS NULL THEN strpos(lower(prosrc), lower(name) || '(') > 0
                ELSE strpos(prosqlbody::text, format(':funcid %s ', reader.oid)) > 0 END AND tool.is_users(p)
        )
        SELECT oid FROM reader);

    FOR it IN
        WITH caller (classid, objid, reads) AS (
            SELECT classid, objid, refobjid = ANY (readers) FROM pg_depend
            WHERE refclassid = 'pg_proc'::regclass AND deptype = 'n' AND refobjid IN (
                SELECT oid FROM pg_proc WHERE oid IN (SELECT core.routines()) AND proname !~ '^_' UNION SELECT unnest(readers))
            UNION ALL
            SELECT tableoid, oid, false FROM pg_proc WHERE oid >= 16384 AND prosrc ~* 'snowflake'
        ), object AS (
            SELECT classid, objid, bool_or(reads) AS reads FROM caller GROUP BY classid, objid
        )
        SELECT classid, objid, reads, pg_describe_object(classid, objid, 0) AS name, defined.*, own.relkind, own.relnamespace
        FROM object, LATERAL (
            SELECT tool.body(p), 0::oid, NULL::pg_attribute FROM pg_proc p WHERE (tableoid, oid) = (classid, objid) AND tool.is_users(p)
            UNION ALL
            SELECT pg_get_expr(adbin, adrelid), adrelid, a FROM pg_attrdef d JOIN pg_attribute a ON (attrelid, attnum) = (adrelid, adnum)
            WHERE (d.tableoid, oid) = (classid, objid)
            UNION ALL
            SELECT coalesce(pg_get_indexdef(oid), pg_get_partkeydef(oid)), coalesce(indrelid, oid), NULL
            FROM pg_class c LEFT JOIN pg_index ON indexrelid = oid WHERE (c.tableoid, oid) = (classid, objid)
            UNION ALL
            SELECT pg_get_ruledef(oid), CASE WHEN rulename <> '_RETURN' THEN ev_class ELSE 0 END, NULL
            FROM pg_rewrite WHERE (tableoid, oid) = (classid, objid)
            UNION ALL
            SELECT pg_get_constraintdef(oid), conrelid, NULL FROM pg_constraint WHERE (tableoid, oid) = (classid, objid)
            UNION ALL
            SELECT concat_ws(' ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)), polrelid, NULL
            FROM pg_policy WHERE (tableoid, oid) = (classid, objid)
            UNION ALL
            SELECT pg_get_triggerdef(oid), tgrelid, NULL FROM pg_trigger WHERE (tableoid, oid) = (classid, objid)
            UNION ALL
            SELECT pg_get_statisticsobjdef(oid), stxrelid, NULL FROM pg_statistic_ext WHERE (tableoid, oid) = (classid, objid)
            UNION ALL
            SELECT pg_get_expr(typdefaultbin, 0), 0, NULL FROM pg_type WHERE (tableoid, oid) = (classid, objid)
        ) AS defined (definition, tbl, col)
        LEFT JOIN LATERAL (
            SELECT relkind, relnamespace FROM pg_class
            WHERE oid = CASE classid WHEN 'pg_class'::regclass THEN objid ELSE (SELECT ev_class FROM pg_rewrite r WHERE (r.tableoid, r.oid) = (classid, objid)) END
        ) AS own ON true
        WHERE definition IS NOT NULL AND NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl AND pg_is_other_temp_schema(relnamespace))
        ORDER BY name
    LOOP
        wanted := coalesce((SELECT min(layout) FROM tool.misread_columns(it.definition, it.tbl)),
            (SELECT min(only_layouts) FROM tool.layout_uses(it.definition) WHERE layout IS NULL AND (is_extension OR kind <> 'issues')));
        IF wanted IS NOT NULL THEN
            faults := faults || format('%s passes no layout, and needs %s', it.name, wanted);
            cures := cures || 'Make each again with the layout as the last argument; pass ''twitter'' where that is meant.'::text;
        END IF;
        IF EXISTS (
            SELECT FROM tool.written_calls(it.definition) WHERE is_ours AND name = 'snowflake_layout'
                AND tool.constant_number(tool.written_argument(arguments, 'epoch_ms', 1)) BETWEEN 100000000 AND 9999999999
            UNION ALL
            SELECT FROM regexp_matches(it.definition, $re$'(\s*\{[^']*"epoch_ms"\s*:\s*\d{9,10}\M[^']*)'$re$, 'gi') AS json
            WHERE regexp_count(json[1], ':') < 7)
        THEN
            faults := faults || format('%s gives an epoch in seconds', it.name);
            cures := cures || 'Keep such an epoch, but write its layout in full, as SELECT snowflake_layout(...) prints it now.'::text;
        END IF;

        CONTINUE WHEN NOT it.reads OR (it.relkind IN ('i', 'p', 'm') OR (it.col).attgenerated <> ''
            OR it.classid = 'pg_constraint'::regclass AND it.definition ~ 'IS NOT NULL|snowflake_within') IS NOT TRUE;
        -- The integer columns that it decodes. If it decodes something else, it is taken to be stale.
        keys := ARRAY(
            SELECT (attrelid, attnum)::record.column FROM pg_attribute
            WHERE attrelid IN (SELECT it.tbl UNION SELECT refobjid FROM pg_depend WHERE (classid, objid) = (it.classid, it.objid) AND refobjsubid > 0)
                AND attnum > 0 AND attgenerated = '' AND tool.base_type(atttypid)::text IN ('bigint', 'integer')
                AND (lower(attname), false) IN (SELECT (tool.words(coalesce(
                    (SELECT string_agg(id, ' ') FROM tool.layout_uses(it.definition) WHERE kind = 'reads'), it.definition))).*));
        SELECT bool_and(tool.holds_keys(relation, number, 0, (1::bigint << 36) - 1) IS FALSE) IS NOT TRUE INTO is_stale FROM unnest(keys);

        IF it.relkind = 'i' AND pg_has_role((SELECT relowner FROM pg_class WHERE oid = it.objid), 'USAGE') THEN
            -- Sessions keep the SQL edition's former decoder within an index's expression. A new name makes them read it anew.
            rebuilding := rebuilding || ARRAY(
                SELECT format('ALTER INDEX %s RENAME TO _snowflake_renamed; ALTER INDEX %s._snowflake_renamed RENAME TO %I',
                    oid::regclass, relnamespace::regnamespace, relname) FROM pg_class WHERE oid = it.objid AND NOT is_extension
                UNION ALL
                SELECT format('REINDEX INDEX %s', it.objid::regclass) WHERE is_stale);
        ELSIF NOT is_stale THEN
            CONTINUE;
        ELSIF it.relkind = 'i' THEN
            faults := faults || format('%s must be rebuilt, and belongs to another role', it.name);
            cures := cures || 'Drop such an index, and make it again afterwards.'::text;
        ELSIF it.relkind = 'm' THEN
            left_to_do := left_to_do || (SELECT format('REFRESH MATERIALIZED VIEW %s;', ev_class::regclass) FROM pg_rewrite WHERE oid = it.objid);
        ELSIF NOT (it.col).attnotnull AND NOT (SELECT typnotnull FROM pg_type WHERE oid = (it.col).atttypid) AND NOT EXISTS (
            SELECT FROM pg_constraint WHERE contype = 'c' AND (contypid = (it.col).atttypid OR conrelid = it.tbl AND (it.col).attnum = ANY (conkey))
                AND pg_get_constraintdef(oid) ~ 'IS NOT NULL')
        THEN
            -- Only a change of a column that it reads makes PostgreSQL work it out anew.
            left_to_do := left_to_do || (
                SELECT format('UPDATE ONLY %s SET %I = %2$I WHERE %I IS DISTINCT FROM (%s);', it.tbl::regclass, attname, (it.col).attname, it.definition)
                FROM tool.default_needs(it.tbl, (it.col).attnum) JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
                WHERE attgenerated = '' ORDER BY attnum LIMIT 1);
        ELSE
            faults := faults || format('%s needs a value from keys that hold no time', it.name);
            cures := cures || 'Drop such a NOT NULL or check. Partition such a table by its key, or by a column of its own.'::text;
        END IF;
    END LOOP;

    PERFORM set_config('row_security', row_security, true);
    IF faults <> '{}' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = tool.listing('these would fail after the upgrade', faults),
            HINT = 'Nothing was changed. ' || (SELECT string_agg(DISTINCT cure, ' ') FROM unnest(cures) AS cure) || ' Then upgrade again.';
    END IF;
    FOREACH statement IN ARRAY rebuilding LOOP
        EXECUTE statement;
    END LOOP;
    IF left_to_do <> '{}' THEN
        RAISE WARNING USING MESSAGE = 'generated columns or materialized views still show times for keys that hold none',
            HINT = 'As their owner, run: ' || array_to_string(left_to_do, ' ');
    END IF;
END
$$;
