-- Every object of the extension, with all that a program may depend on. It reads alike on 15 to 18.
SELECT concat_ws(' ', it.type, CASE WHEN p.oid IS NULL THEN it.identity END,
    p.proname || '(' || pg_get_function_arguments(p.oid) || ')' || coalesce(' -> ' || pg_get_function_result(p.oid), ''),
    CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' WHEN 'v' THEN 'volatile' END,
    CASE WHEN proisstrict THEN 'strict' END,
    CASE proparallel WHEN 's' THEN 'safe' WHEN 'r' THEN 'restricted' WHEN 'u' THEN 'unsafe' END,
    CASE WHEN prosecdef THEN 'definer' END,
    CASE WHEN proleakproof THEN 'leakproof' END,
    CASE WHEN NOT has_function_privilege('public', p.oid, 'EXECUTE') THEN 'revoked' END,
    CASE WHEN probin IS NOT NULL THEN prosrc END,
    '(' || (SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0) || ')',
    (SELECT string_agg(coalesce(nullif(grantee, 0)::regrole::text, 'public') || ':' || privilege_type, ' '
            ORDER BY grantee, privilege_type)
        FROM aclexplode(relacl) WHERE grantee <> relowner)) COLLATE "C"
FROM pg_depend d CROSS JOIN pg_identify_object(classid, objid, 0) it
LEFT JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
LEFT JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowflake_id')
    AND NOT EXISTS (SELECT FROM pg_depend part WHERE (part.classid, part.objid, part.deptype) = (d.classid, d.objid, 'i'))
UNION ALL
SELECT concat_ws(' ', 'setting', name, vartype, context, quote_literal(boot_val), unit, min_val, max_val, enumvals)
FROM snowflake_time(0), pg_settings WHERE name LIKE 'snowflake\_id.%'
ORDER BY 1
