-- Before 0.3.0, a new partition got the schema's default privileges and no row security. This closes those that it
-- may, and health names the rest. Their locks last until the upgrade commits, so it comes last.
DO $$
DECLARE
    is_extension CONSTANT boolean := EXISTS (SELECT FROM pg_extension WHERE extname = 'snowflake_id');
    closable oid[];
    open record;
    statement text;
    left_open text;
BEGIN
    IF '@former@' IN ('', '@version@') THEN
        RETURN;
    END IF;
    closable := tool.closable_partitions();
    PERFORM tool.lock_together(closable, 'ACCESS EXCLUSIVE');
    FOR open IN SELECT * FROM tool.open_partitions() WHERE has_our_name AND part::oid IN (SELECT unnest(closable)) LOOP
        FOREACH statement IN ARRAY open.cure LOOP
            EXECUTE statement;
        END LOOP;
        -- A REVOKE in an extension's script records the table's privileges as initial ones, which dumps leave out. This forgets them.
        IF is_extension THEN
            EXECUTE format('ALTER EXTENSION snowflake_id ADD TABLE %1$s; ALTER EXTENSION snowflake_id DROP TABLE %1$s', open.part);
        END IF;
    END LOOP;
    SELECT string_agg(DISTINCT tbl::text, ', ') INTO left_open FROM tool.open_partitions() WHERE is_in_reach AND tool.can_see(tbl);
    IF left_open IS NOT NULL THEN
        RAISE WARNING 'partitions of % can still be reached past their table''s row security or grants', left_open
            USING HINT = 'snowflake_health() names them, and has the statements that close them.';
    END IF;
END
$$;
