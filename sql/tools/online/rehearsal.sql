-- Proving at the start that a migration can end.

-- Goes through a migration with empty shadows, and takes it all back. Only PostgreSQL can tell whether an
-- index or a view works with bigint, and it should do so before hours of copying. Only a swap stops readers.
CREATE OR REPLACE FUNCTION tool.rehearse(request record.request, with_swap boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    scope CONSTANT record.scope := tool.scope_of(request);
    copied record;
    shadow record.shadow;
    detail text;
BEGIN
    IF EXISTS (SELECT FROM tool.copied_tables(scope.narrow) JOIN tool.all_shadows() s ON s.tbl = part) THEN
        RETURN;
    END IF;
    PERFORM tool.lock_together(ARRAY(SELECT part FROM tool.copied_tables(scope.narrow)), 'ACCESS SHARE');
    FOR copied IN SELECT * FROM tool.copied_tables(scope.narrow) LOOP
        shadow := tool.make_shadow(copied.part, scope.keys[1], copied.wide);
        WHILE tool.build_next_indexes(shadow) LOOP END LOOP;
    END LOOP;
    PERFORM tool.try_rows(tool.shadow_of(part)) FROM tool.copied_tables(scope.narrow) WHERE is_leaf;
    IF with_swap AND scope.narrow <> '{}' AND NOT tool.is_proved_by_twins(tool.swap_of(request)) THEN
        PERFORM tool.swap_tables(request, NULL);
    END IF;
    RAISE SQLSTATE 'SFUND';
EXCEPTION
    WHEN SQLSTATE 'SFUND' THEN NULL;
    WHEN syntax_error_or_access_rule_violation OR dependent_objects_still_exist OR feature_not_supported THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
        RAISE USING ERRCODE = CASE SQLSTATE WHEN '42501' THEN SQLSTATE ELSE '0A000' END, DETAIL = detail,
            MESSAGE = format('cannot %s online: %s', scope.subject,
                replace(replace(SQLERRM, format('cannot %s online: ', scope.subject), ''), format('cannot %s: ', scope.subject), '')),
            HINT = 'Nothing was changed. Correct what it names, or use the offline way, snowflake_adopt() or snowflake_widen().';
END
$$;

-- Copies a table's first rows and takes that back, as empty shadows run no check and no index's expression.
CREATE OR REPLACE FUNCTION tool.try_rows(shadow record.shadow) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off @path@ AS $$
DECLARE
    context text;
BEGIN
    EXECUTE tool.copy_rows_sql(shadow) || ' true LIMIT 100';
    RAISE SQLSTATE 'SFUND';
EXCEPTION
    -- A bad row can be corrected while the copy waits.
    WHEN SQLSTATE 'SFUND' OR integrity_constraint_violation THEN NULL;
    WHEN syntax_error_or_access_rule_violation THEN
        GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = format('the rows of %s cannot be copied: %s', shadow.tbl::regclass, SQLERRM),
            DETAIL = format('%s. A function that a check or an index calls needs a search path of its own, as it does in a restore: '
                'use ALTER FUNCTION ... SET search_path.', split_part(context, E'\n', 1));
END
$$;

-- The calls of each expression among these objects, but for plain defaults, which name no column.
CREATE OR REPLACE FUNCTION tool.expressions_in(objects record.object[]) RETURNS text[]
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT ARRAY(
        SELECT tool.calls_in(tree)::text FROM unnest(objects), tool.parse_tree(catalog, object) AS tree
        WHERE tree IS NOT NULL AND NOT EXISTS (SELECT FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
            WHERE (catalog, object) = ('pg_attrdef'::regclass, oid) AND attgenerated = '') ORDER BY 1);
$$;

-- Whether making an object again can fail only for what its expressions call.
CREATE OR REPLACE FUNCTION tool.is_plain(catalog regclass, object oid) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN CASE catalog::text
        WHEN 'pg_class' THEN (
            SELECT relkind IN ('r', 'i', 't', 'S', 'v') AND NOT relispartition AND NOT EXISTS (
                SELECT FROM pg_attribute, aclexplode(nullif(relacl || attacl, '{}')) WHERE attrelid = object AND grantor <> relowner)
            FROM pg_class WHERE oid = object)
        WHEN 'pg_type' THEN (SELECT typacl IS NULL AND obj_description(oid, 'pg_type') IS NULL FROM pg_type WHERE oid = object)
        WHEN 'pg_trigger' THEN (SELECT has_function_privilege(tgfoid, 'EXECUTE') FROM pg_trigger WHERE oid = object)
        WHEN 'pg_constraint' THEN (
            SELECT contype <> 'f' OR has_table_privilege(confrelid, 'REFERENCES') FROM pg_constraint WHERE oid = object)
        ELSE catalog = 'pg_attrdef'::regclass
    END;
END
$$;

-- Whether the shadows, with twins of the views over them, show that a swap will work. If not, a swap must be tried.
CREATE OR REPLACE FUNCTION tool.is_proved_by_twins(swap record.swap) RETURNS boolean
    LANGUAGE plpgsql VOLATILE SET default_tablespace = '' @path@ AS $$
#variable_conflict use_column
DECLARE
    views CONSTANT oid[] := ARRAY(SELECT object FROM tool.free_standing(swap.objects));
    is_proved boolean := false;
BEGIN
    IF EXISTS (SELECT FROM unnest(swap.objects) WHERE NOT tool.is_plain(catalog, object))
        OR EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D' AND evtevent IN ('ddl_command_start', 'ddl_command_end', 'sql_drop'))
        OR views <> '{}' AND (NOT tool.may_create_schemas()
            OR views && tool.unfit_for_twins(ARRAY(SELECT tbl FROM unnest(swap.shadows)), swap.objects))
    THEN
        RETURN false;
    END IF;
    PERFORM tool.execute_all(ARRAY(SELECT tool.twins_sql(swap.scope, swap.shadows, views)));
    is_proved := tool.expressions_in(swap.objects) = tool.expressions_in(tool.closure('pg_class', ARRAY(SELECT copy FROM unnest(swap.shadows))));
    RAISE SQLSTATE 'SFUND';
EXCEPTION WHEN SQLSTATE 'SFUND' OR syntax_error_or_access_rule_violation OR feature_not_supported THEN
    RETURN is_proved;
END
$$;
