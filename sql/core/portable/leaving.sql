-- A dump holds this edition as ordinary objects. To restore it beside the extension, they must be left out.

CREATE OR REPLACE FUNCTION api.snowflake_dump_filter()
    RETURNS SETOF text LANGUAGE sql STABLE @pinned@ AS $$
    WITH object (kinds, name) AS (
        SELECT '{FUNCTION,PROCEDURE}'::text[], name || '(' FROM unnest('@routines@'::text[]) AS name
        UNION ALL
        SELECT '{SEQUENCE,SEQUENCE SET}', relname || ' ' FROM core.sequences() JOIN pg_class c ON c.oid = sequence
        UNION ALL
        SELECT '{VIEW,TABLE,DEFAULT,TRIGGER,TYPE,DOMAIN}', name || ' ' FROM unnest('@relations@'::text[]) AS name
    ), home AS (
        SELECT nspname FROM pg_namespace WHERE oid = '@extschema@'::regnamespace
    )
    -- An object's line has its kind first; that of its comment or its rights has the schema first.
    SELECT line FROM object, unnest(kinds) AS kind, home,
        unnest(ARRAY[format(' %s %s %s', kind, nspname, name), format(' %s %s %s', nspname, kind, name)]) AS line
    WHERE (kind, name) <> ('SEQUENCE SET', 'snowflake_fence ')
    UNION ALL
    SELECT ' @tools@ '
    UNION ALL
    -- Only their numbers tell these from other operators of the same name.
    SELECT format(' %s OPERATOR ', oid) FROM pg_operator WHERE oprcode::oid IN (SELECT core.routines());
$$;
COMMENT ON FUNCTION api.snowflake_dump_filter IS 'the text that marks this edition''s own lines in the list of pg_restore -l';
