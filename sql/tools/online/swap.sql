-- The statements that put shadows in the place of their tables. They scan and build nothing, apart from
-- the materialized views that views.sql could not fill beforehand. They are read last, so they
-- carry over whatever was granted, commented or attached while the copy ran.

-- PostgreSQL prints varchar IN (...) in a form that it reads back in another spelling. A cast that does
-- nothing prevents that. What the offline way would make again is left to change, as it does there.
CREATE OR REPLACE FUNCTION tool.keep_spelling(is_remade_offline boolean, statement text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN is_remade_offline THEN statement
        ELSE regexp_replace(statement, '([^'']''::character varying\]\))(::text\[\]\))', '\1::character varying[]\2', 'g') END;

-- Statements that give a shadow its table's name, and its indexes theirs.
CREATE OR REPLACE FUNCTION tool.move_in_sql(shadow record.shadow) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    old CONSTANT pg_class := (SELECT c FROM pg_class c WHERE oid = shadow.tbl);
BEGIN
    RETURN QUERY SELECT format('ALTER INDEX %s RENAME TO %I', stand_in::regclass, relname)
        FROM tool.index_pairs(shadow) JOIN pg_class ON oid = index;
    RETURN QUERY SELECT format('REVOKE ALL ON %s FROM %s CASCADE', shadow.copy::regclass, tool.role_sql(grantee))
        FROM pg_class, aclexplode(relacl) WHERE oid = shadow.copy AND grantee <> relowner GROUP BY grantee;
    RETURN NEXT CASE shadow.schema WHEN old.relnamespace
        THEN format('ALTER TABLE %s RENAME TO %I', shadow.copy::regclass, old.relname)
        ELSE format('ALTER TABLE %s SET SCHEMA %s', shadow.copy::regclass, old.relnamespace::regnamespace) END;
END
$$;

-- Statements that give a new table all that belongs to the old one alone.
CREATE OR REPLACE FUNCTION tool.table_settings_sql(shadow record.shadow) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    alter_sql CONSTANT text := format('ALTER TABLE ONLY %s ', shadow.tbl::regclass);
BEGIN
    RETURN QUERY
        SELECT alter_sql || concat_ws(', ',
            'REPLICA IDENTITY ' || CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' ELSE 'DEFAULT' END,
            CASE WHEN relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END || ' ROW LEVEL SECURITY',
            CASE WHEN relforcerowsecurity THEN 'FORCE ROW LEVEL SECURITY' END)
        FROM pg_class WHERE oid = shadow.tbl;
    RETURN QUERY SELECT alter_sql || format('RESET (%s)', option_name) FROM pg_options_to_table(tool.table_options(shadow.copy));
    RETURN QUERY SELECT alter_sql || format('SET (%s)', options)
        FROM tool.options_sql(tool.table_options(shadow.tbl)) AS options WHERE options IS NOT NULL;
    RETURN QUERY SELECT tool.column_settings_sql(shadow.tbl, tool.name(shadow.tbl), true);
    RETURN QUERY SELECT tool.index_marks_sql(indexrelid) FROM pg_index WHERE indrelid = shadow.tbl;
    RETURN QUERY SELECT tool.index_statistics_sql(indexrelid) FROM pg_index WHERE indrelid = shadow.tbl AND indexprs IS NOT NULL;
    RETURN QUERY SELECT tool.relation_rights_sql(shadow.tbl);
    RETURN QUERY SELECT tool.label_sql('pg_class'::regclass, shadow.tbl);
END
$$;

-- Statements that give a new column the identity of the one that it replaces.
CREATE OR REPLACE FUNCTION tool.identity_sql(sequence oid, tbl regclass, col name) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    named CONSTANT text := tool.name(sequence);
    is_widened CONSTANT boolean := col = ANY ((tool.shadow_of(tbl)).wide);
    -- A bound that was the old type's becomes bigint's, as it does offline.
    old_limit CONSTANT bigint := (
        SELECT CASE seqtypid WHEN 'smallint'::regtype THEN 32767 ELSE 2147483647 END
        FROM pg_sequence WHERE seqrelid = sequence AND is_widened);
BEGIN
    RETURN QUERY
        SELECT format('ALTER TABLE %s ALTER COLUMN %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s START %s INCREMENT %s CACHE %s '
                'MINVALUE %s MAXVALUE %s %s)',
            tbl, col, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, named, seqstart, seqincrement, seqcache,
            CASE seqmin WHEN -old_limit - 1 THEN '-9223372036854775808' ELSE seqmin END,
            CASE seqmax WHEN old_limit THEN 9223372036854775807 ELSE seqmax END, CASE WHEN seqcycle THEN 'CYCLE' END)
        FROM pg_sequence, pg_attribute WHERE seqrelid = sequence AND (attrelid, attname) = (tbl, col);
    RETURN QUERY SELECT format('ALTER SEQUENCE %s AS %s', named, seqtypid::regtype)
    FROM pg_sequence WHERE seqrelid = sequence AND NOT is_widened;
    RETURN QUERY SELECT tool.relation_rights_sql(sequence);
    RETURN QUERY SELECT tool.label_sql('pg_class'::regclass, sequence);
END
$$;

-- The statement that gives the new identity the place of the old. setval() gives this session a currval(), hence the DISCARD.
CREATE OR REPLACE FUNCTION tool.counter_sql(sequence oid) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
DECLARE
    state CONSTANT record := tool.sequence_state(sequence);
BEGIN
    PERFORM tool.require(state.last_value IS NOT NULL, '42501', format('cannot read sequence %s', sequence::regclass),
        'Grant SELECT on it to the owner of its table.');
    RETURN format('SELECT setval(%L, %s, %L); DISCARD SEQUENCES', tool.name(sequence), state.last_value, state.is_called);
END
$$;

-- Statements that make a function again.
CREATE OR REPLACE FUNCTION tool.function_sql(function oid, named text) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT unnest(ARRAY[pg_get_functiondef(oid), format('ALTER %s OWNER TO %s', named, proowner::regrole)]
        || ARRAY(SELECT tool.rights_sql(named, proowner, coalesce(proacl, acldefault('f', proowner))))
        || ARRAY(SELECT tool.label_sql(tableoid, oid)))
    FROM pg_proc WHERE oid = function;
$$;

-- Statements for the unproved checks, the statistics objects and the publications among these objects.
CREATE OR REPLACE FUNCTION tool.extras_sql(objects record.object[]) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    constraints CONSTANT oid[] := tool.among(objects, 'pg_constraint');
BEGIN
    RETURN QUERY SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s',
        conrelid::regclass, conname, tool.keep_spelling(false, pg_get_constraintdef(oid)))
        FROM pg_constraint WHERE oid = ANY (constraints) AND contype IN ('c', 'n') AND NOT convalidated AND conislocal ORDER BY oid;
    RETURN QUERY SELECT tool.label_sql(classoid, objoid) FROM pg_constraint c, LATERAL (VALUES (c.tableoid, c.oid)) AS it (classoid, objoid)
        WHERE c.oid = ANY (constraints) AND contype <> 'f' AND obj_description(c.oid, 'pg_constraint') IS NOT NULL;
    RETURN QUERY
        SELECT unnest(pg_get_statisticsobjdef(oid) || ARRAY(SELECT tool.statistics_sql(oid)) || ARRAY(SELECT tool.label_sql(s.tableoid, oid)))
        FROM pg_statistic_ext s WHERE oid = ANY (tool.among(objects, 'pg_statistic_ext'))
            AND (SELECT relkind <> 'm' FROM pg_class WHERE oid = stxrelid);
    -- Nothing is written after this, so subscribers get each change once: through the old table, or through the new.
    RETURN QUERY
        SELECT concat(format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass),
            (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
             FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
            ' WHERE (' || tool.keep_spelling(false, pg_get_expr(prqual, prrelid)) || ')')
        FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
        WHERE r.oid = ANY (tool.among(objects, 'pg_publication_rel')) AND NOT puballtables;
END
$$;

-- All statements of a swap. No DROP cascades, so whatever else depends on the tables stops it.
CREATE OR REPLACE FUNCTION tool.swap_sql(scope record.scope, shadows record.shadow[], objects record.object[], prebuilt oid[], fills_views boolean)
    RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    tables CONSTANT oid[] := ARRAY(SELECT tbl FROM unnest(shadows));
    remade_offline CONSTANT record.object[] := ARRAY(SELECT (classid, objid)::record.object FROM tool.dependents(scope.narrow, scope.views));
    drops text[];
    creates text[];
    it record;
BEGIN
    SELECT array_agg(drop_sql), array_agg(tool.keep_spelling(object = ANY (remade_offline), array_to_string(create_sql, '; ')))
    INTO drops, creates FROM tool.attachments_among(objects) WHERE NOT starts_with(drop_sql, 'DROP TRIGGER "~snowflake_');

    RETURN QUERY SELECT unnest(drops);
    RETURN QUERY SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', relation::regclass, name)
        FROM tool.foreign_keys(tool.among(objects, 'pg_constraint')) WHERE parent = 0;
    RETURN QUERY SELECT 'DROP ' || named FROM tool.free_standing(objects) ORDER BY place DESC;
    RETURN QUERY SELECT format('ALTER SEQUENCE %s OWNED BY NONE', sequence::regclass) FROM tool.sequences_of(tables) WHERE NOT is_identity;
    RETURN NEXT 'DROP TABLE ' || array_to_string(tables::regclass[], ', ');

    RETURN QUERY SELECT format('ALTER TABLE %s DROP COLUMN _snowflake_source', copy::regclass)
        FROM unnest(shadows) JOIN pg_class ON oid = tbl WHERE row_key = '{ctid}' AND NOT relispartition;
    RETURN QUERY SELECT tool.move_in_sql(shadow) FROM unnest(shadows) AS shadow;
    -- Parents first, as some settings reach their partitions.
    RETURN QUERY SELECT tool.table_settings_sql(shadows[place]) FROM generate_subscripts(shadows, 1, true) AS place;
    RETURN QUERY SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence::regclass, tbl, col)
        FROM tool.sequences_of(tables) WHERE NOT is_identity;
    RETURN QUERY SELECT tool.identity_sql(sequence, tbl, col) FROM tool.sequences_of(tables) WHERE is_identity;

    FOR it IN SELECT * FROM tool.free_standing(objects) LOOP
        IF it.catalog = 'pg_proc'::regclass THEN
            RETURN QUERY SELECT tool.function_sql(it.object, it.named);
        ELSE
            RETURN QUERY SELECT tool.replace_view_sql(scope, it.object, it.object = ANY (prebuilt), fills_views);
        END IF;
    END LOOP;
    RETURN QUERY SELECT unnest(creates);
    RETURN QUERY SELECT tool.foreign_key_sql(tool.among(objects, 'pg_constraint'));
    RETURN QUERY SELECT tool.extras_sql(objects);
END
$$;
