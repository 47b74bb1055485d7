-- snowflake_health() puts together the edition's checks of the server and this folder's checks of the
-- catalogs. Each file here has a function that returns its findings; a check with none is reported as
-- ok. No check waits for a lock, runs a user's code, or names a table that its caller cannot see.

-- The rows of snowflake_health().
CREATE OR REPLACE FUNCTION tool.health() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql VOLATILE STRICT ROWS 8 @path@ AS $$
    WITH finding AS (
        SELECT * FROM tool.shard_findings()
        UNION ALL
        SELECT * FROM tool.layout_findings()
        UNION ALL
        SELECT * FROM tool.key_findings()
        UNION ALL
        SELECT * FROM tool.grant_findings()
        UNION ALL
        SELECT * FROM tool.partition_findings()
    ), checks (check_name, is_of_tables, all_clear) AS (
        VALUES ('shard_scope', false, 'no role or database sets its own shard'),
            ('layout_lifetime', true, 'no column default uses a layout with under five years left'),
            ('layout_shard', true, 'the shard fits the layout of every column default'),
            ('column_width', true, 'every column with a snowflake default is wide enough'),
            ('key_overflow', true, 'no sequence of a column is over 75% used'),
            ('old_sequence', true, 'no snowflake key has an old sequence that still answers'),
            ('partitions', true, 'every table that is partitioned by its key has partitions for over a step ahead'),
            ('grants', false, 'only superusers and the database''s owner can move the fence or the clock')
    ), report AS (
        SELECT check_name, is_of_tables, coalesce(status, 'ok') AS status, coalesce(detail, all_clear) AS detail, hint
        FROM checks LEFT JOIN finding USING (check_name)
        UNION ALL
        SELECT 'stored_keys', true, * FROM tool.stored_keys_check()
        UNION ALL
        SELECT check_name, true, status, detail, hint FROM tool.edition_checks()
    ), blind_spot (cure) AS (
        SELECT format('To check all tables, as a superuser run: GRANT pg_monitor TO %I;', current_user) WHERE tool.hides_keys()
    ), here AS (
        SELECT * FROM core.server_checks()
        UNION ALL
        SELECT check_name, CASE WHEN cure IS NULL THEN status ELSE 'warning' END,
            CASE WHEN cure IS NULL THEN detail ELSE 'only the tables that this role has a right on were checked' END, coalesce(cure, hint)
        FROM report LEFT JOIN blind_spot ON is_of_tables AND status = 'ok'
    ), elsewhere AS MATERIALIZED (
        SELECT * FROM tool.cluster_findings()
    )
    SELECT * FROM here WHERE status <> 'ok' OR check_name NOT IN (SELECT check_name FROM elsewhere)
    UNION ALL
    SELECT * FROM elsewhere;
$$;

-- Whether a table that the caller cannot see may generate keys: by an identity, a sequence or a function that is not built in.
CREATE OR REPLACE FUNCTION tool.hides_keys() RETURNS boolean
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT NOT pg_has_role('pg_read_all_stats', 'USAGE') AND NOT pg_has_role('pg_database_owner', 'USAGE') AND EXISTS (
        SELECT FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
        WHERE relkind IN ('r', 'p') AND c.oid >= 16384 AND NOT pg_is_other_temp_schema(relnamespace) AND NOT tool.can_see(c.oid)
            AND (attidentity <> '' OR typdefaultbin IS NOT NULL
                OR atthasdef AND EXISTS (SELECT FROM tool.default_needs(attrelid, attnum) WHERE deptype = 'n')));
$$;

-- The findings of the check shard_scope.
CREATE OR REPLACE FUNCTION tool.shard_findings() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT 'shard_scope', 'warning',
        format('%s is set for %s; a dump would copy it to other servers', setting,
            concat_ws(' in ', 'role ' || quote_ident(rolname), 'database ' || quote_ident(datname))),
        format('Set it with ALTER SYSTEM instead, and run: %s RESET snowflake_id.shard_id;', CASE
            WHEN rolname IS NULL AND datname IS NOT NULL THEN format('ALTER DATABASE %I', datname)
            ELSE concat('ALTER ROLE ', coalesce(quote_ident(rolname), 'ALL'), ' IN DATABASE ' || quote_ident(datname))
        END)
    FROM pg_db_role_setting CROSS JOIN unnest(setconfig) AS setting
    LEFT JOIN pg_roles r ON r.oid = setrole
    LEFT JOIN pg_database d ON d.oid = setdatabase
    WHERE starts_with(lower(setting), 'snowflake_id.shard_id=')
    UNION ALL
    SELECT 'shard_scope', 'warning', mismatch,
        'Make them equal on every server, or one''s shard may be another''s node, and both may issue the same ID.'
    FROM tool.pgedge_mismatch() AS mismatch WHERE mismatch IS NOT NULL;
$$;

-- Says so if pgEdge's generator has another number for this server.
CREATE OR REPLACE FUNCTION tool.pgedge_mismatch() RETURNS text
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT format('pgEdge''s snowflake.node is %s, but this server''s shard is %s', node, shard_id)
    FROM api.snowflake_status, btrim(current_setting('snowflake.node', true)) AS node
    WHERE node NOT IN ('', '0', shard_id::text) AND shard_id IS NOT NULL;
$$;
