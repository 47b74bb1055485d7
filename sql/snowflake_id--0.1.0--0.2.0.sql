-- Written by "make upgrade-script", from sql/upgrade.sql and sql/common/. Edit those.

-- sql/preamble.sql
\echo Use "CREATE EXTENSION snowflake_id" to load this file. \quit

-- A trusted extension's script runs as a superuser, in a schema that an ordinary role may have
-- filled with look-alikes. So that schema is left out of the path, and everything of ours is
-- qualified and called with exactly its argument types. Names that begin with _ are internal.
SET LOCAL search_path = pg_catalog, pg_temp;

-- sql/native/library_check.sql
-- A session keeps the library that it loaded first, even once a newer one is on disk. Declaring
-- the newest symbol shows whether this is such a session; the error afterwards takes it back.
DO $$
BEGIN
    CREATE FUNCTION @extschema@._snowflake_probe() RETURNS void
        LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_recent_keys_wrapper';
    RAISE SQLSTATE 'SFUND';
EXCEPTION
    WHEN SQLSTATE 'SFUND' THEN NULL;
    WHEN undefined_function THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this session still runs an older snowflake_id library',
            HINT = 'Reconnect and try again. If the library is in shared_preload_libraries, restart the server first.';
END
$$;

-- sql/native/defaults.sql
-- Reading column defaults.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_tree_layouts(pg_node_tree) RETURNS SETOF @extschema@.snowflake_layout
    LANGUAGE c STABLE STRICT PARALLEL SAFE ROWS 1 AS 'MODULE_PATHNAME', 'snowflake_tree_layouts_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_tree_layouts(pg_node_tree)
    IS 'internal: the layouts of the calls that issue snowflakes, with NULL for any that are not constant';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_default_layouts(relation oid, number smallint)
    RETURNS SETOF @extschema@.snowflake_layout LANGUAGE plpgsql STABLE STRICT ROWS 1
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT @extschema@._snowflake_tree_layouts(coalesce(adbin, typdefaultbin))
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE (attrelid, attnum) = (relation, number);
EXCEPTION WHEN data_exception OR program_limit_exceeded OR out_of_memory THEN
    -- One default with an invalid layout must not hide the state of all others.
    RETURN NEXT NULL;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_default_layouts(oid, smallint)
    IS 'internal: the layouts that a column''s default, or else its domain''s, issues IDs in';

CREATE FUNCTION @extschema@._snowflake_key_columns()
    RETURNS TABLE (tbl regclass, number smallint, col name, layout @extschema@.snowflake_layout, uses_own_shard boolean)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH caller AS (
        SELECT classid, objid, bool_or(proname <> 'snowflake_nextval_for') AS uses_own_shard
        FROM pg_proc p JOIN pg_depend ON (refclassid, refobjid) = ('pg_proc'::regclass, p.oid)
        WHERE proname IN ('snowflake_nextval', 'snowflake_nextval_for') GROUP BY classid, objid
    ), defaulted AS (
        SELECT adrelid AS relation, adnum AS number, uses_own_shard
        FROM caller JOIN pg_attrdef d ON (classid, objid) = ('pg_attrdef'::regclass, d.oid)
        UNION ALL
        SELECT attrelid, attnum, uses_own_shard
        FROM caller JOIN pg_attribute ON (classid, objid) = ('pg_type'::regclass, atttypid) WHERE NOT atthasdef
    ), visible AS MATERIALIZED (
        SELECT defaulted.*, attname FROM defaulted JOIN pg_class c ON c.oid = relation
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE relkind IN ('r', 'p', 'f', 'v') AND (atthasdef OR relkind <> 'v') AND NOT pg_is_other_temp_schema(relnamespace)
    ), keyed AS MATERIALIZED (
        SELECT *, layout::text AS spelling FROM visible, @extschema@._snowflake_default_layouts(relation, number) AS layout
    )
    SELECT relation::regclass, number, attname, layout, uses_own_shard FROM keyed
    -- A thousand partitions with their parent's default count as one column.
    WHERE (relation, attname, coalesce(spelling, '')) NOT IN (
        SELECT inhrelid, attname, coalesce(spelling, '') FROM keyed JOIN pg_inherits ON inhparent = relation);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_key_columns()
    IS 'internal: the columns whose defaults issue snowflakes, but for other sessions'' temporary tables';

-- sql/native/stored_keys.sql
-- Stored keys that the generator has yet to pass, as after a switch by logical replication.

CREATE FUNCTION @extschema@._snowflake_recent_keys(
    tbl oid, number smallint, layout @extschema@.snowflake_layout, since timestamptz, waits_for_locks boolean
) RETURNS TABLE (relation oid, highest bigint, is_ahead boolean, passed_over text)
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'snowflake_recent_keys_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_recent_keys(oid, smallint, @extschema@.snowflake_layout, timestamptz, boolean)
    IS 'internal: the highest recent key of this server''s shards in a table and in each descendant, by index';

CREATE FUNCTION @extschema@._snowflake_stored_keys(waits_for_locks boolean)
    RETURNS TABLE (place text, layout @extschema@.snowflake_layout, highest bigint, is_ahead boolean, passed_over text)
    LANGUAGE sql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH key_column AS MATERIALIZED (
        SELECT * FROM @extschema@._snowflake_key_columns()
    )
    SELECT format('%s.%I', found.relation::regclass, col), layout, highest, is_ahead, passed_over
    FROM key_column, @extschema@._snowflake_recent_keys(tbl::oid, number, layout, now(), waits_for_locks) AS found
    UNION
    SELECT format('%s.%I', tbl, col), NULL, NULL, false, 'its layout is not a constant'
    FROM key_column WHERE layout IS NULL;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_stored_keys(boolean)
    IS 'internal: the recent keys of all snowflake columns, and the columns that could not be read';

CREATE FUNCTION @extschema@._snowflake_stored_keys_check(OUT status text, OUT detail text, OUT hint text)
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ahead text;
    unread text;
BEGIN
    SELECT @extschema@._snowflake_listing('Keys of this server''s shards lie above the next ID'::text,
            array_agg(format('%s holds %s', place, highest) ORDER BY place) FILTER (WHERE is_ahead)),
        @extschema@._snowflake_listing('Passed over'::text,
            array_agg(format('%s (%s)', place, passed_over) ORDER BY place) FILTER (WHERE passed_over IS NOT NULL))
    INTO ahead, unread FROM @extschema@._snowflake_stored_keys(false);
    status := CASE WHEN ahead IS NULL THEN 'ok' ELSE 'critical' END;
    detail := concat_ws(' ', coalesce(ahead, 'No key that was read lies above the next ID.'), unread);
    IF ahead IS NOT NULL THEN
        hint := format('Inserts may hit duplicate keys. As a superuser, run: SELECT %s.snowflake_catch_up();', '@extschema@');
    END IF;
EXCEPTION WHEN undefined_function THEN
    -- A monitoring session may outlive an upgrade, and must not fail for it.
    status := 'ok';
    detail := 'All columns were passed over: this session still runs an older library.';
    hint := 'Reconnect.';
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_stored_keys_check() IS 'internal: the stored_keys row of snowflake_health()';

CREATE FUNCTION @extschema@.snowflake_catch_up() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key record;
    any_layout CONSTANT @extschema@.snowflake_layout := 'mastodon';
BEGIN
    -- Without its shard, the server would find none of its keys. This also waits for a lease.
    PERFORM @extschema@._snowflake_require(status <> 'critical', '55000'::text, detail, hint)
    FROM @extschema@._snowflake_server_checks() WHERE check_name = 'shard';
    -- Keys from before now need no search: a fence past this moment covers them all.
    PERFORM @extschema@.snowflake_advance(greatest(@extschema@.snowflake_min_id(now(), any_layout) - 1, 0), any_layout);
    FOR key IN SELECT * FROM @extschema@._snowflake_stored_keys(true) ORDER BY place LOOP
        IF key.passed_over IS NOT NULL THEN
            RAISE WARNING USING MESSAGE = format('passed over %s: %s', key.place, key.passed_over),
                HINT = 'Find its highest key yourself, and give that to snowflake_advance().';
            CONTINUE;
        END IF;
        BEGIN
            PERFORM @extschema@.snowflake_advance(key.highest, key.layout);
        EXCEPTION WHEN invalid_parameter_value THEN
            RAISE invalid_parameter_value USING MESSAGE = format('%s holds %s: %s', key.place, key.highest, SQLERRM),
                HINT = 'Check the clock, and that the layout in the column''s default is the one that made this key.';
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_catch_up()
    IS 'makes every later ID sort after the keys of this server''s shards that this database holds';
REVOKE ALL ON FUNCTION @extschema@.snowflake_catch_up() FROM PUBLIC;

ALTER FUNCTION @extschema@.snowflake_nextvals(integer, @extschema@.snowflake_layout)
    SUPPORT @extschema@._snowflake_copy_support;

-- sql/common/helpers.sql
-- What health, partitions and migration all use.
--
-- In common/, a function that reads the catalogs has its body in a string. A parsed body would make
-- pg_upgrade fail if a new PostgreSQL changed a column that it names.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_require(ok boolean, code text, message text, hint text) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF ok IS NOT TRUE THEN
        RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_require(boolean, text, text, text) IS 'internal: raises an error unless ok';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_require_owner(relation oid) RETURNS void
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT @extschema@._snowflake_require(pg_has_role(relowner, 'USAGE'), '42501'::text,
        format('must be owner of %s', relation::regclass),
        format('Run this as %s, or as a role that belongs to the owners of all objects involved.', relowner::regrole))
    FROM pg_class WHERE oid = relation;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_require_owner(oid) IS 'internal: raises an error unless the caller owns it';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_name_beside(relation oid, suffix text) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stem text;
    namespace oid;
    ending text := suffix;
    attempt integer := 1;
BEGIN
    SELECT relname, relnamespace INTO stem, namespace FROM pg_class WHERE oid = relation;
    LOOP
        -- Shorten the stem, as PostgreSQL would cut off the ending.
        WHILE stem <> '' AND octet_length(stem || ending) > 63 LOOP
            stem := left(stem, -1);
        END LOOP;
        EXIT WHEN NOT EXISTS (SELECT FROM pg_class WHERE (relname, relnamespace) = ((stem || ending)::name, namespace))
            AND NOT EXISTS (SELECT FROM pg_type WHERE (typname, typnamespace) = ((stem || ending)::name, namespace));
        attempt := attempt + 1;
        ending := suffix || '_' || attempt;
    END LOOP;
    RETURN format('%s.%I', namespace::regnamespace, stem || ending);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_name_beside(oid, text)
    IS 'internal: a free, quoted name in the schema of a relation, made from its name';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_base_type(type oid) RETURNS regtype
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE chain AS (
        SELECT t.oid, t.typbasetype FROM pg_type t WHERE t.oid = type
        UNION ALL
        SELECT t.oid, t.typbasetype FROM pg_type t JOIN chain ON t.oid = chain.typbasetype
    )
    SELECT chain.oid::regtype FROM chain WHERE typbasetype = 0;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_base_type(oid) IS 'internal: the type under any domains';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_listing(heading text, items text[]) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN items <> '{}' THEN heading || ': ' || array_to_string(items[1:30], '; ')
        || CASE WHEN cardinality(items) > 30 THEN '; and ' || (cardinality(items) - 30)::text || ' more.' ELSE '.' END END;
COMMENT ON FUNCTION @extschema@._snowflake_listing(text, text[]) IS 'internal: a sentence that lists items, or NULL for none';

-- sql/common/health.sql
-- snowflake_health(): the library's checks, and those that read the catalogs.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_health() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE sql VOLATILE STRICT ROWS 8 SET search_path = pg_catalog, pg_temp AS $$
    WITH key_column AS MATERIALIZED (
        SELECT tbl, attname, atttypid, atttypmod, layout, uses_own_shard
        FROM @extschema@._snowflake_key_columns() JOIN pg_attribute ON (attrelid, attnum) = (tbl, number)
    ), finding (check_name, status, detail, hint) AS (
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
        SELECT 'layout_lifetime', CASE WHEN ends_at <= now() THEN 'critical' ELSE 'warning' END,
            format('the layout of %s.%I ends at %s', tbl, attname, ends_at),
            format('Pass a layout that lasts longer, such as the default: SELECT %s.snowflake_adopt(%L, %L);',
                '@extschema@', tbl, attname)
        FROM key_column, @extschema@.snowflake_layout_info(layout)
        WHERE ends_at < now() + interval '5 years'
        UNION ALL
        SELECT 'layout_shard', 'critical',
            format('shard %s does not fit the layout of %s.%I', server.shard_id, tbl, attname),
            format('Give this server a shard from 0 to %s, with snowflake_id.shard_id or lease_pool.', shards - 1)
        FROM key_column, @extschema@.snowflake_layout_info(layout), @extschema@.snowflake_status server
        WHERE server.shard_id >= shards AND uses_own_shard
        UNION ALL
        SELECT 'column_width', 'critical',
            format('%s.%I is %s, too narrow for a snowflake', tbl, attname, format_type(atttypid, atttypmod)),
            CASE WHEN atttypid IN ('smallint'::regtype, 'integer'::regtype) AND layout IS NOT NULL
                THEN format('Run: SELECT %s.snowflake_adopt(%L, %L, %L);', '@extschema@', tbl, attname, layout)
                ELSE format('Run: ALTER TABLE %s ALTER COLUMN %I TYPE bigint;', tbl, attname)
            END
        FROM key_column, @extschema@._snowflake_base_type(atttypid) AS base
        WHERE base::text IN ('smallint', 'integer', 'real')
            OR base::text = 'double precision' AND (
                SELECT time_bits + shard_bits + sequence_bits > 53 FROM @extschema@.snowflake_layout_info(layout))
            -- numeric packs its precision and scale into the modifier.
            OR base::text = 'numeric' AND atttypmod >= 4 AND ((atttypmod - 4) >> 16) - ((atttypmod - 4) & 1023) < 19
    )
    SELECT * FROM @extschema@._snowflake_server_checks()
    UNION ALL
    SELECT check_name, coalesce(status, 'ok'), coalesce(detail, all_clear), hint
    FROM (VALUES
        ('shard_scope', 'no role or database sets its own shard'),
        ('layout_lifetime', 'no column default uses a layout with under five years left'),
        ('layout_shard', 'the shard fits the layout of every column default'),
        ('column_width', 'every column with a snowflake default is wide enough')
    ) AS checks (check_name, all_clear)
    LEFT JOIN finding USING (check_name)
    UNION ALL
    SELECT 'stored_keys', * FROM @extschema@._snowflake_stored_keys_check();
$$;
COMMENT ON FUNCTION @extschema@.snowflake_health() IS 'checks of this server and database, with a cure for each finding';

-- sql/common/partitions/create.sql
-- Range partitions by the time inside a key.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_bound(key_type text, at timestamptz, layout @extschema@.snowflake_layout)
    RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE key_type
        WHEN 'uuid' THEN @extschema@.uuid_v7_min(at)::text
        WHEN 'ulid' THEN @extschema@.ulid_min(at)::text
        ELSE lpad(@extschema@.snowflake_make(at, 0::bigint, 0::bigint, layout)::text, 19, '0')
    END;
COMMENT ON FUNCTION @extschema@._snowflake_bound(text, timestamptz, @extschema@.snowflake_layout)
    IS 'internal: the first key of a time, as text that sorts like the key';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_partition_ranges(tbl regclass, key_type text)
    RETURNS TABLE (part regclass, low text, high text) LANGUAGE sql STABLE STRICT
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid::regclass, sortable[1], sortable[2]
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid,
        regexp_match(pg_get_expr(relpartbound, c.oid), '^FOR VALUES FROM \(''?(.*?)''?\) TO \(''?(.*?)''?\)$') AS bounds,
        LATERAL (SELECT ARRAY(
            SELECT CASE
                WHEN bound = 'MAXVALUE' THEN '~'
                WHEN bound = 'MINVALUE' OR starts_with(bound, '-') THEN ''
                WHEN key_type = 'bigint' THEN lpad(bound, 19, '0')
                ELSE bound
            END FROM unnest(bounds) AS bound
        )) AS converted (sortable)
    WHERE inhparent = tbl AND bounds IS NOT NULL;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_partition_ranges(regclass, text)
    IS 'internal: the bounds of a table''s partitions, as text that sorts like the key';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_step_times(from_time timestamptz, to_time timestamptz, step interval)
    RETURNS timestamptz[] LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most CONSTANT integer := 10000;
    times timestamptz[] := ARRAY[from_time];
    last timestamptz := from_time;
BEGIN
    PERFORM @extschema@._snowflake_require(isfinite(from_time) AND isfinite(to_time) AND from_time < to_time,
        '22023'::text, format('there is no finite span from %s to %s', from_time, to_time),
        'Give a from_time that lies before to_time.'::text);
    WHILE last < to_time LOOP
        IF cardinality(times) > most THEN
            RAISE invalid_parameter_value USING MESSAGE = format('step %s would make over %s partitions', step, most),
                HINT = 'Give a longer step or a shorter span.';
        END IF;
        -- From the start each time: adding a month to the last bound would drift after February.
        times := times || (from_time + step * cardinality(times));
        IF times[cardinality(times)] <= last THEN
            RAISE invalid_parameter_value USING MESSAGE = format('step %s does not move forward', step),
                HINT = 'Give a positive step, such as ''1 day''.';
        END IF;
        last := times[cardinality(times)];
    END LOOP;
    RETURN times;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_step_times(timestamptz, timestamptz, interval)
    IS 'internal: the bounds of the steps that cover a span';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_create_partitions(
    tbl regclass, from_time timestamptz, to_time timestamptz, step interval,
    layout @extschema@.snowflake_layout DEFAULT 'twitter'
) RETURNS SETOF regclass LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key_type text;
    owner regrole;
    times timestamptz[];
    bounds text[];
    name_format text;
    gap record;
    part text;
BEGIN
    PERFORM @extschema@._snowflake_require(num_nulls(tbl, from_time, to_time, step, layout) = 0, '22023'::text,
        'no argument of snowflake_create_partitions() may be null'::text, 'Pass a value for each.'::text);
    SELECT CASE @extschema@._snowflake_base_type(atttypid)
            WHEN 'bigint'::regtype THEN 'bigint'
            WHEN 'uuid'::regtype THEN 'uuid'
            WHEN '@extschema@.ulid'::regtype THEN 'ulid'
        END, relowner
    INTO key_type, owner
    FROM pg_partitioned_table JOIN pg_class c ON c.oid = partrelid
    JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
    WHERE partrelid = tbl AND partstrat = 'r' AND partnatts = 1;
    PERFORM @extschema@._snowflake_require(key_type IS NOT NULL, '22023'::text,
        format('%s is not partitioned by the range of one bigint, uuid or ulid column', tbl),
        'Create it with PARTITION BY RANGE (id).'::text);
    PERFORM @extschema@._snowflake_require_owner(tbl::oid);

    times := @extschema@._snowflake_step_times(from_time, to_time, step);
    bounds := ARRAY(SELECT @extschema@._snowflake_bound(key_type, at, layout) FROM unnest(times) AS at);
    PERFORM @extschema@._snowflake_require(count(DISTINCT bound) = count(*), '22023'::text,
        format('step %s is shorter than a tick of the key', step), 'Give a longer step.'::text)
    FROM unnest(bounds) AS bound;
    SELECT CASE WHEN bool_and(at::time = '00:00') THEN '"_p"YYYYMMDD' ELSE '"_p"YYYYMMDD_HH24MISS' END
    INTO name_format FROM unnest(times) AS at;

    -- Two calls at once must not both find the same gap.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
    -- Cut the span at every step and at every existing bound; fill the pieces that lie in no partition.
    FOR gap IN
        WITH cut (bound, at, opens) AS (
            SELECT bound, at, 0 FROM unnest(bounds, times) AS steps (bound, at)
            UNION ALL
            SELECT edge.bound, NULL, edge.opens FROM @extschema@._snowflake_partition_ranges(tbl, key_type),
                LATERAL (VALUES (low, 1), (high, -1)) AS edge (bound, opens)
        ), piece AS (
            SELECT bound COLLATE "C" AS low, lead(bound) OVER in_order AS high,
                max(max(at)) OVER in_order AS at, sum(sum(opens)) OVER in_order AS partitions
            FROM cut GROUP BY bound WINDOW in_order AS (ORDER BY bound COLLATE "C")
        )
        SELECT * FROM piece WHERE partitions = 0 AND low >= bounds[1] AND low < bounds[cardinality(bounds)] ORDER BY low
    LOOP
        part := @extschema@._snowflake_name_beside(tbl::oid, to_char(gap.at, name_format));
        EXECUTE format('CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (%L) TO (%L)', part, tbl, gap.low, gap.high);
        EXECUTE format('ALTER TABLE %s OWNER TO %s', part, owner);
    END LOOP;

    RETURN QUERY SELECT r.part FROM @extschema@._snowflake_partition_ranges(tbl, key_type) AS r
        WHERE high COLLATE "C" > bounds[1] AND low COLLATE "C" < bounds[cardinality(bounds)] ORDER BY low COLLATE "C";
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_create_partitions(
    regclass, timestamptz, timestamptz, interval, @extschema@.snowflake_layout
) IS 'creates the missing partitions for a span of time, and returns all that cover it';

-- sql/common/migration/scope.sql
-- Migration, part 1: what adopting a key touches, and what must be refused.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_key(tbl regclass, col name) RETURNS @extschema@._snowflake_column
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key pg_attribute;
BEGIN
    PERFORM @extschema@._snowflake_require(EXISTS (SELECT FROM pg_class WHERE oid = tbl AND relkind IN ('r', 'p')),
        '22023'::text, format('%s is not a table', coalesce(tbl::text, 'null')), 'Name the table that holds the key.'::text);
    PERFORM @extschema@._snowflake_require_owner(tbl::oid);
    -- The exact name first; then the name as SQL would read it, so that ' ID ' and '"Id"' work too.
    SELECT * INTO key FROM pg_attribute
    WHERE attrelid = tbl AND attnum > 0 AND NOT attisdropped
        AND (attname = col OR quote_ident(attname) IN (btrim(col, E' \t\r\n'), lower(btrim(col, E' \t\r\n'))))
    ORDER BY attname = col DESC LIMIT 1;
    PERFORM @extschema@._snowflake_require(FOUND, '42703'::text, format('column "%s" of %s does not exist', col, tbl),
        (SELECT format('Its columns are %s.', string_agg(quote_ident(attname), ', ' ORDER BY attnum))
         FROM pg_attribute WHERE attrelid = tbl AND attnum > 0 AND NOT attisdropped));
    PERFORM @extschema@._snowflake_require(
        @extschema@._snowflake_base_type(key.atttypid)::text IN ('smallint', 'integer', 'bigint') AND key.attgenerated = '',
        '22023'::text, format('%s.%I is not a plain integer column', tbl, key.attname),
        'Name a smallint, integer or bigint column that is not generated from others.'::text);
    PERFORM @extschema@._snowflake_require(key.attinhcount = 0, '22023'::text,
        format('%s.%I is inherited', tbl, key.attname),
        (SELECT format('Name its parent, %s.', min(inhparent::regclass::text)) FROM pg_inherits WHERE inhrelid = tbl));
    RETURN (key.attrelid, key.attnum);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_key(regclass, name) IS 'internal: checks a key column and finds it';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_family(key @extschema@._snowflake_column)
    RETURNS SETOF @extschema@._snowflake_column LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family AS (
        SELECT attrelid, attnum, attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number)
        UNION
        SELECT a.attrelid, a.attnum, a.attname FROM family f JOIN pg_inherits ON inhparent = f.attrelid
        JOIN pg_attribute a ON (a.attrelid, a.attname) = (inhrelid, f.attname)
    )
    SELECT attrelid, attnum FROM family;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_family(@extschema@._snowflake_column)
    IS 'internal: a column, and the same column in every partition and child';

-- Parents count too: a column that only one partition's foreign key names is altered in all of them.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_linked(key @extschema@._snowflake_column)
    RETURNS SETOF @extschema@._snowflake_column LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE linked (relation, number) AS (
        SELECT key.relation, key.number
        UNION
        SELECT next.* FROM linked l JOIN pg_attribute a ON (a.attrelid, a.attnum) = (l.relation, l.number), LATERAL (
            SELECT conrelid, referencing FROM pg_constraint, unnest(confkey, conkey) AS pair (referenced, referencing)
            WHERE contype = 'f' AND (confrelid, referenced) = (l.relation, l.number)
            UNION ALL
            SELECT attrelid, attnum FROM pg_inherits JOIN pg_attribute kin ON (attrelid, kin.attname) = (inhrelid, a.attname)
            WHERE inhparent = l.relation
            UNION ALL
            SELECT attrelid, attnum FROM pg_inherits JOIN pg_attribute kin ON (attrelid, kin.attname) = (inhparent, a.attname)
            WHERE inhrelid = l.relation
        ) AS next
    )
    SELECT * FROM linked;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_linked(@extschema@._snowflake_column)
    IS 'internal: every column that must hold a key''s values';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_views_on(columns @extschema@._snowflake_column[])
    RETURNS oid[] LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE reads AS (
        SELECT ev_class AS view, refobjid, refobjsubid FROM pg_rewrite r
        JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, r.oid, 'pg_class'::regclass)
        WHERE rulename = '_RETURN' AND refobjid <> ev_class
    ), found (view, depth) AS (
        SELECT view, 1 FROM reads JOIN unnest(columns) ON (refobjid, refobjsubid) = (relation, number)
        UNION
        -- CREATE OR REPLACE can tie views into a circle, hence the limit.
        SELECT reads.view, depth + 1 FROM found JOIN reads ON refobjid = found.view WHERE depth < 500
    )
    SELECT ARRAY(SELECT view FROM found GROUP BY view ORDER BY max(depth), view);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_views_on(@extschema@._snowflake_column[])
    IS 'internal: the views that read these columns, directly or not, in an order to create them in';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_dependents(columns @extschema@._snowflake_column[], views oid[])
    RETURNS SETOF pg_depend LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT d.* FROM unnest(columns) JOIN pg_depend d
        ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, relation, number)
    UNION
    SELECT d.* FROM pg_depend d WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (views)
    UNION
    SELECT d.* FROM pg_type t JOIN pg_depend d ON refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, t.typarray)
    WHERE t.typrelid = ANY (views);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_dependents(@extschema@._snowflake_column[], oid[])
    IS 'internal: whatever depends on columns that are widened, or on views that are rebuilt';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_obstacles(columns @extschema@._snowflake_column[], views oid[])
    RETURNS SETOF text LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s depends on %s', pg_describe_object(classid, objid, objsubid),
        pg_describe_object(refclassid, refobjid, refobjsubid))
    FROM @extschema@._snowflake_dependents(columns, views)
    WHERE NOT CASE classid::regclass::text
        -- We rebuild the first three, and ALTER TABLE the others.
        WHEN 'pg_rewrite' THEN true
        WHEN 'pg_trigger' THEN true
        WHEN 'pg_policy' THEN true
        WHEN 'pg_statistic_ext' THEN true
        WHEN 'pg_constraint' THEN refobjsubid > 0 OR deptype = 'a'
        WHEN 'pg_type' THEN deptype = 'i'
        WHEN 'pg_class' THEN objid = ANY (views)
            OR (SELECT relkind FROM pg_class WHERE oid = objid) IN ('i', 'I', 'S', 't')
        WHEN 'pg_attrdef' THEN EXISTS (SELECT FROM pg_attrdef WHERE oid = objid
            AND (adrelid = ANY (views) OR (adrelid, adnum) = (refobjid, refobjsubid)))
        ELSE false
    END
    UNION
    SELECT format('%s.%I %s', attrelid::regclass, attname, reason)
    FROM unnest(columns) JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    JOIN pg_class c ON c.oid = attrelid, LATERAL (VALUES
        (atttypid NOT IN ('smallint'::regtype, 'integer'::regtype), format('has the domain type %s', atttypid::regtype)),
        (reloftype <> 0, 'belongs to a typed table'),
        (relkind = 'f', 'belongs to a foreign table'),
        (attinhcount > 1, 'is inherited from several parents'),
        (EXISTS (SELECT FROM pg_depend WHERE (classid, objid, objsubid, refobjid, deptype)
            = ('pg_class'::regclass, relation, number, relation, 'i')), 'is part of the partition key')
    ) AS problem (applies, reason)
    WHERE applies
    UNION
    SELECT format('%s.%I stores rows of %s', attrelid::regclass, attname, t.typrelid::regclass)
    FROM unnest(columns) JOIN pg_type t ON t.typrelid = relation
    JOIN pg_attribute ON atttypid IN (t.oid, t.typarray) AND NOT attisdropped
    JOIN pg_class c ON c.oid = attrelid AND relkind IN ('r', 'p', 'm') AND c.oid <> ALL (views)
    UNION
    SELECT format('view %s belongs to %s', objid::regclass, pg_describe_object(refclassid, refobjid, 0))
    FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = ANY (views) AND deptype = 'e'
    UNION
    SELECT format('view %s is a temporary one of another session', oid::regclass)
    FROM pg_class WHERE oid = ANY (views) AND pg_is_other_temp_schema(relnamespace);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_obstacles(@extschema@._snowflake_column[], oid[])
    IS 'internal: what stands in the way of widening, and cannot be rebuilt';

-- sql/common/migration/rebuild.sql
-- Migration, part 2: the statements that make views, triggers, rules and policies again.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_label_sql(catalog oid, object oid) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s ON %s %s IS %L', command,
        CASE WHEN objsubid > 0 THEN 'COLUMN' ELSE upper(replace(it.type, ' object', '')) END, it.identity, label)
    FROM (
        SELECT 'COMMENT', objsubid, description FROM pg_description WHERE (classoid, objoid) = (catalog, object)
        UNION ALL
        SELECT format('SECURITY LABEL FOR %I', provider), objsubid, label FROM pg_seclabel
        WHERE (classoid, objoid) = (catalog, object)
    ) AS labels (command, objsubid, label), pg_identify_object(catalog, object, objsubid) AS it
    ORDER BY command, objsubid;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_label_sql(oid, oid)
    IS 'internal: statements for the comments and security labels of an object and its columns';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_role_sql(role oid) RETURNS text LANGUAGE sql STABLE STRICT
    RETURN CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END;
COMMENT ON FUNCTION @extschema@._snowflake_role_sql(oid) IS 'internal: a role as GRANT names it';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_grant_sql(view oid) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH v AS (
        SELECT relowner, coalesce(relacl, acldefault('r', relowner)) AS acl,
            -- Default privileges may give a new view grants that the old one lacked.
            ARRAY(SELECT grantee FROM pg_default_acl, aclexplode(defaclacl)
                WHERE defaclobjtype = 'r' AND defaclnamespace IN (0, relnamespace)) AS by_default,
            relacl IS NOT NULL AS customized
        FROM pg_class WHERE oid = view
    )
    SELECT statement FROM (
        SELECT 1, format('REVOKE ALL ON %s FROM %s', view::regclass,
            string_agg(DISTINCT @extschema@._snowflake_role_sql(role), ', '))
        FROM v, unnest(by_default || relowner) AS role WHERE customized OR by_default <> '{}'
        HAVING count(*) > 0
        UNION ALL
        SELECT 2, format('GRANT %s ON %s TO %s%s', string_agg(DISTINCT privilege, ', '), view::regclass,
            @extschema@._snowflake_role_sql(grantee), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM (
            SELECT grantee, is_grantable, privilege_type FROM v, aclexplode(acl) WHERE customized OR by_default <> '{}'
            UNION ALL
            SELECT grantee, is_grantable, format('%s (%I)', privilege_type, attname)
            FROM pg_attribute, aclexplode(attacl) WHERE attrelid = view
        ) AS grants (grantee, is_grantable, privilege)
        GROUP BY grantee, is_grantable
    ) AS statements (place, statement) ORDER BY place, statement;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_grant_sql(oid) IS 'internal: statements for the privileges on a view';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_options_sql(options text[]) RETURNS text LANGUAGE sql STABLE STRICT
    RETURN (SELECT string_agg(format('%s = %L', option_name, option_value), ', ') FROM pg_options_to_table(options));
COMMENT ON FUNCTION @extschema@._snowflake_options_sql(text[]) IS 'internal: stored options as SQL';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_view_sql(view oid) RETURNS SETOF text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    v pg_class := (SELECT c FROM pg_class c WHERE oid = view);
    named text := CASE v.relkind WHEN 'm' THEN 'MATERIALIZED VIEW ' ELSE 'VIEW ' END || view::regclass;
    part record;
BEGIN
    RETURN NEXT concat('CREATE ', named,
        (SELECT format(' USING %I', amname) FROM pg_am WHERE oid = v.relam),
        ' WITH (' || @extschema@._snowflake_options_sql(v.reloptions || ARRAY(
            SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = v.reltoastrelid)) || ')',
        (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = v.reltablespace),
        E' AS\n', rtrim(pg_get_viewdef(view), ';'), CASE v.relkind WHEN 'm' THEN E'\n  WITH NO DATA' END);
    RETURN NEXT format('ALTER %s OWNER TO %s', named, v.relowner::regrole);
    RETURN QUERY SELECT @extschema@._snowflake_grant_sql(view);
    RETURN QUERY SELECT @extschema@._snowflake_label_sql('pg_class'::regclass::oid, view);
    RETURN QUERY
        SELECT format('ALTER %s ALTER COLUMN %I SET %s', named, attname, setting)
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum), unnest(ARRAY[
            'DEFAULT ' || pg_get_expr(adbin, adrelid),
            'STATISTICS ' || nullif(attstattarget, -1),
            'STORAGE ' || CASE nullif(attstorage, typstorage)
                WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
            'COMPRESSION ' || CASE attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
            -- The server keeps options of its own here too, which cannot be set.
            '(' || @extschema@._snowflake_options_sql(ARRAY(
                SELECT option FROM unnest(attoptions) AS option WHERE starts_with(option, 'n_distinct'))) || ')'
        ]) AS setting
        WHERE attrelid = view AND attnum > 0 AND setting IS NOT NULL ORDER BY attnum;

    FOR part IN SELECT c.oid, relname, reltablespace, indisclustered FROM pg_index JOIN pg_class c ON c.oid = indexrelid
        WHERE indrelid = view ORDER BY c.oid
    LOOP
        RETURN NEXT pg_get_indexdef(part.oid);
        RETURN QUERY SELECT format('ALTER INDEX %s SET TABLESPACE %I', part.oid::regclass, spcname)
            FROM pg_tablespace WHERE oid = part.reltablespace;
        RETURN QUERY SELECT format('ALTER %s CLUSTER ON %I', named, part.relname) WHERE part.indisclustered;
        RETURN QUERY SELECT @extschema@._snowflake_label_sql('pg_class'::regclass::oid, part.oid);
    END LOOP;
    FOR part IN SELECT * FROM pg_statistic_ext WHERE stxrelid = view ORDER BY oid LOOP
        RETURN NEXT pg_get_statisticsobjdef(part.oid);
        RETURN NEXT format('ALTER STATISTICS %s.%I OWNER TO %s',
            part.stxnamespace::regnamespace, part.stxname, part.stxowner::regrole);
        RETURN QUERY SELECT @extschema@._snowflake_label_sql('pg_statistic_ext'::regclass::oid, part.oid);
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_view_sql(oid)
    IS 'internal: statements that make a view again, but for its triggers, rules and contents';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_firing_sql(state "char") RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE state WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END;
COMMENT ON FUNCTION @extschema@._snowflake_firing_sql("char")
    IS 'internal: when a trigger or rule fires, as SQL; NULL for the default';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_attachments(columns @extschema@._snowflake_column[], views oid[])
    RETURNS TABLE (relation oid, drop_sql text, create_sql text[])
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH attachment (catalog, object, relation, statements) AS (
        SELECT tableoid, oid, tgrelid, pg_get_triggerdef(oid) || ARRAY(
            -- Each partition's copy of a trigger has a state of its own.
            SELECT format('ALTER TABLE ONLY %s %s TRIGGER %I',
                copy.tgrelid::regclass, @extschema@._snowflake_firing_sql(copy.tgenabled), copy.tgname)
            FROM pg_trigger copy
            WHERE copy.tgname = t.tgname AND copy.tgenabled <> 'O' AND (copy.oid = t.oid
                OR copy.tgparentid <> 0 AND copy.tgrelid IN (SELECT relid FROM pg_partition_tree(t.tgrelid)))
            ORDER BY copy.oid)
        FROM pg_trigger t WHERE NOT tgisinternal AND tgparentid = 0
        UNION ALL
        SELECT tableoid, oid, ev_class, rtrim(pg_get_ruledef(oid), ';') || ARRAY(
            SELECT format('ALTER TABLE %s %s RULE %I', ev_class::regclass, @extschema@._snowflake_firing_sql(ev_enabled), rulename)
            WHERE ev_enabled <> 'O')
        FROM pg_rewrite WHERE rulename <> '_RETURN'
        UNION ALL
        SELECT tableoid, oid, polrelid, ARRAY[format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s',
            polname, polrelid::regclass, CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
            CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
            (SELECT string_agg(@extschema@._snowflake_role_sql(role), ', ') FROM unnest(polroles) AS role),
            ' USING (' || pg_get_expr(polqual, polrelid) || ')',
            ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')]
        FROM pg_policy
    )
    SELECT relation, format('DROP %s %s', upper(it.type), it.identity),
        statements || ARRAY(SELECT @extschema@._snowflake_label_sql(catalog, object))
    FROM attachment, pg_identify_object(catalog, object, 0) AS it
    WHERE (catalog, object) IN (SELECT classid, objid FROM @extschema@._snowflake_dependents(columns, views))
    ORDER BY object;
$$;
COMMENT ON FUNCTION @extschema@._snowflake_attachments(@extschema@._snowflake_column[], oid[])
    IS 'internal: the triggers, rules and policies that must go while columns are widened';

-- PostgreSQL 18 cannot change the type of a column whose not-null constraint has another name in a
-- child table, unless the parents' constraints stop being inherited for that moment.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_clashing_not_nulls(columns @extschema@._snowflake_column[])
    RETURNS TABLE (alter_sql text, descendants bigint) LANGUAGE sql STABLE STRICT
    SET search_path = pg_catalog, pg_temp AS $$
    WITH not_null AS (
        SELECT c AS col, conrelid, conname, conislocal, connoinherit, attname FROM unnest(columns) c
        JOIN pg_constraint ON (contype, conrelid, conkey[1]) = ('n', relation, number)
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    ), pair AS (
        SELECT parent.*, child.conislocal AND child.conname <> parent.conname AS clashes
        FROM not_null parent JOIN pg_inherits ON inhparent = parent.conrelid
        JOIN not_null child ON (child.conrelid, child.attname) = (inhrelid, parent.attname)
        WHERE NOT parent.connoinherit AND (SELECT relkind FROM pg_class WHERE oid = inhparent) = 'r'
    )
    SELECT DISTINCT format('ALTER TABLE %s ALTER CONSTRAINT %I', conrelid::regclass, conname),
        (SELECT count(*) FROM @extschema@._snowflake_family(col))
    FROM pair WHERE EXISTS (SELECT FROM pair WHERE clashes);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_clashing_not_nulls(@extschema@._snowflake_column[])
    IS 'internal: the not-null constraints that must not be inherited while columns are widened';

-- sql/common/migration/warnings.sql
-- Migration, part 3: what it cannot fix, and keys that lie too high.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_highest_key(key @extschema@._snowflake_column) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    highest bigint;
BEGIN
    EXECUTE (SELECT format('SELECT max(%I) FROM %s', attname, attrelid::regclass)
        FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number)) INTO highest;
    RETURN highest;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_highest_key(@extschema@._snowflake_column)
    IS 'internal: the highest value of a column; fails rather than let row security hide it';

-- Another generator may run a little ahead of the clock, which is worth waiting for.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_reachable_id(layout @extschema@.snowflake_layout) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT
    RETURN (SELECT @extschema@.snowflake_min_id(clock_timestamp() + (clock_behind_ms + 2000) * interval '1 ms', layout)
        FROM @extschema@.snowflake_status);
COMMENT ON FUNCTION @extschema@._snowflake_reachable_id(@extschema@.snowflake_layout)
    IS 'internal: an ID that the generator will pass within a few seconds';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_high_key_cure(id bigint, layout @extschema@.snowflake_layout) RETURNS text
    LANGUAGE sql VOLATILE STRICT
    RETURN CASE
        WHEN id < @extschema@.snowflake_min_id(now() + current_setting('snowflake_id.max_clock_jump')::interval, layout)
        THEN format('As a superuser, first run: SELECT %s.snowflake_advance(%s, %L);', '@extschema@', id, layout)
        ELSE concat('Pass the layout that made the existing keys, or another whose IDs are higher', (
            SELECT ', such as ' || string_agg(quote_literal(preset.name), ' or ') FROM @extschema@.snowflake_layouts preset
            WHERE shards > 1 AND id < @extschema@._snowflake_reachable_id(preset.layout)), '.')
    END;
COMMENT ON FUNCTION @extschema@._snowflake_high_key_cure(bigint, @extschema@.snowflake_layout)
    IS 'internal: what to do about a key above the next ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_assert_after(id bigint, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    next_id bigint := @extschema@.snowflake_nextval(layout);
BEGIN
    FOR attempt IN 1..60 LOOP
        EXIT WHEN (id >= next_id AND id < @extschema@._snowflake_reachable_id(layout)) IS NOT TRUE;
        PERFORM pg_sleep(0.05);
        next_id := @extschema@.snowflake_nextval(layout);
    END LOOP;
    IF id >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('existing key %s lies above the next ID of layout %s, %s', id, layout, next_id),
            HINT = @extschema@._snowflake_high_key_cure(id, layout);
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_assert_after(bigint, @extschema@.snowflake_layout)
    IS 'fails unless this server can issue IDs, and they sort after this one';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_sequence_users(sequence oid) RETURNS SETOF @extschema@._snowflake_column
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON (classid, objid) = ('pg_attrdef'::regclass, d.oid)
    WHERE (refclassid, refobjid) = ('pg_class'::regclass, sequence);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_sequence_users(oid) IS 'internal: the columns whose defaults use a sequence';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_owned_sequences(key @extschema@._snowflake_column)
    RETURNS TABLE (sequence regclass, is_identity boolean, is_shared boolean) LANGUAGE sql STABLE STRICT
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT objid::regclass, deptype = 'i', EXISTS (
        SELECT * FROM @extschema@._snowflake_sequence_users(objid) EXCEPT SELECT * FROM @extschema@._snowflake_family(key))
    FROM pg_depend JOIN pg_sequence ON (classid, objid) = ('pg_class'::regclass, seqrelid)
    WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, key.relation, key.number);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_owned_sequences(@extschema@._snowflake_column)
    IS 'internal: the sequences that a column owns, and whether other tables use them';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_key_warnings(key @extschema@._snowflake_column) RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH linked AS MATERIALIZED (
        SELECT attrelid, attnum, attname FROM @extschema@._snowflake_linked(key)
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    ), family AS MATERIALIZED (
        SELECT * FROM @extschema@._snowflake_family(key)
    ), likely_name (name) AS (
        SELECT lower(attname) FROM linked
        UNION
        SELECT lower(stem || glue || attname)
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid, unnest(ARRAY['_', '']) AS glue, unnest(ARRAY[
            relname::text, regexp_replace(relname, 's$', ''), regexp_replace(relname, 'es$', ''), regexp_replace(relname, 'ies$', 'y')
        ]) AS stem
        WHERE (attrelid, attnum) = (key.relation, key.number)
    )
    SELECT nullif(concat_ws(E'\n',
        @extschema@._snowflake_listing(
            'These narrow columns have no foreign key and stay as they are; widen any that hold this key'::text, ARRAY(
            SELECT format('%s.%I', attrelid::regclass, attname)
            FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
            WHERE lower(attname) IN (SELECT name FROM likely_name) AND NOT attisdropped AND attinhcount = 0
                AND relkind IN ('r', 'p', 'f') AND c.oid >= 16384 AND attidentity = ''
                AND @extschema@._snowflake_base_type(atttypid)::text IN ('smallint', 'integer')
                AND (attrelid, attnum) NOT IN (SELECT l.attrelid, l.attnum FROM linked l)
                AND NOT EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND conrelid = attrelid AND attnum = ANY (conkey))
                AND NOT EXISTS (SELECT FROM pg_attrdef
                    WHERE (adrelid, adnum) = (attrelid, attnum) AND starts_with(pg_get_expr(adbin, adrelid), 'nextval('))
            ORDER BY 1)),
        @extschema@._snowflake_listing('These columns go on using the old sequence'::text, ARRAY(
            SELECT DISTINCT format('%s.%I', attrelid::regclass, attname)
            FROM pg_attrdef d JOIN pg_depend ON (classid, objid, refclassid) = ('pg_attrdef'::regclass, d.oid, 'pg_class'::regclass)
            JOIN pg_sequence ON seqrelid = refobjid, @extschema@._snowflake_sequence_users(seqrelid) AS other
            JOIN pg_attribute ON (attrelid, attnum) = (other.relation, other.number)
            WHERE (adrelid, adnum) = (key.relation, key.number) AND (attrelid, attnum) NOT IN (SELECT * FROM family)
            ORDER BY 1)),
        @extschema@._snowflake_listing('These checks must let 19-digit keys pass'::text, ARRAY(
            SELECT format('%I on %s', conname, conrelid::regclass)
            FROM pg_constraint JOIN linked ON conrelid = attrelid AND attnum = ANY (conkey)
            WHERE contype = 'c' AND conislocal ORDER BY 1)),
        @extschema@._snowflake_listing(
            'These tables are partitioned by the key, and need partitions for the new IDs'::text, ARRAY(
            SELECT partrelid::regclass::text
            FROM pg_partitioned_table JOIN linked ON partrelid = attrelid AND attnum = ANY (partattrs)
            WHERE partstrat <> 'h' ORDER BY 1))
    ), '');
$$;
COMMENT ON FUNCTION @extschema@._snowflake_key_warnings(@extschema@._snowflake_column)
    IS 'internal: what a key''s new values may break';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_widening_warnings(columns @extschema@._snowflake_column[]) RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH widened AS MATERIALIZED (
        SELECT attrelid, relname, attname, atttypid FROM unnest(columns)
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number) JOIN pg_class c ON c.oid = attrelid
    )
    SELECT concat_ws(E'\n',
        'Widen the field in the application too. With a 32-bit model field, such as Django''s AutoField, '
            || 'lookups of new keys silently find nothing.',
        @extschema@._snowflake_listing(
            'These functions take or return the old type, and fail if given a new key'::text, ARRAY(
            SELECT p.oid::regprocedure::text FROM pg_proc p
            WHERE p.oid >= 16384
                AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))
                AND EXISTS (SELECT FROM widened JOIN pg_type t ON t.oid = atttypid
                    WHERE ARRAY[t.oid, t.typarray] && (coalesce(proallargtypes, proargtypes::oid[]) || prorettype))
            -- Those that name a widened table come first.
            ORDER BY EXISTS (SELECT FROM widened WHERE strpos(lower(prosrc), lower(relname)) > 0) DESC, 1)),
        @extschema@._snowflake_listing('Widen the columns first on the subscribers of these publications'::text, ARRAY(
            SELECT DISTINCT quote_ident(pubname) FROM pg_publication_tables
            WHERE format('%I.%I', schemaname, tablename) IN (SELECT attrelid::regclass::text FROM widened) ORDER BY 1)));
$$;
COMMENT ON FUNCTION @extschema@._snowflake_widening_warnings(@extschema@._snowflake_column[])
    IS 'internal: what widening columns may break';

-- sql/common/migration/adopt.sql
-- Migration, part 4: the plan, running it, and going back.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_steps(key @extschema@._snowflake_column, layout @extschema@.snowflake_layout)
    RETURNS TABLE (sql text, lock text, rewrites boolean, warning text)
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    exclusive CONSTANT text := 'ACCESS EXCLUSIVE';
    tbl CONSTANT regclass := key.relation;
    col CONSTANT name := (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number));
    layout_sql CONSTANT text := format('%L::%s.snowflake_layout', layout, '@extschema@');
    narrow CONSTANT @extschema@._snowflake_column[] := ARRAY(
        SELECT c FROM @extschema@._snowflake_linked(key) c JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE @extschema@._snowflake_base_type(atttypid)::text IN ('smallint', 'integer'));
    views CONSTANT oid[] := @extschema@._snowflake_views_on(narrow);
    needs_default CONSTANT boolean := EXISTS (
        SELECT FROM @extschema@._snowflake_family(key) WHERE NOT EXISTS (
            SELECT FROM @extschema@._snowflake_default_layouts(relation, number) AS used
            WHERE used OPERATOR(@extschema@.=) layout));
    obstacles text;
    highest bigint;
BEGIN
    IF narrow = '{}' AND NOT needs_default THEN
        RETURN;
    END IF;
    obstacles := @extschema@._snowflake_listing(format('cannot adopt %s.%I', tbl, col), ARRAY(
        SELECT @extschema@._snowflake_obstacles(narrow, views)
        UNION
        SELECT format('other tables use its identity sequence %s', sequence)
        FROM @extschema@._snowflake_family(key) member, @extschema@._snowflake_owned_sequences(member)
        WHERE is_identity AND is_shared
        ORDER BY 1));
    PERFORM @extschema@._snowflake_require(obstacles IS NULL, '0A000'::text, rtrim(obstacles, '.'),
        'Nothing was changed. Remove or widen these by hand, adopt the key, and then put them back.'::text);
    PERFORM @extschema@._snowflake_require_owner(touched) FROM (
        SELECT relation FROM unnest(narrow)
        UNION SELECT relation FROM @extschema@._snowflake_family(key)
        UNION SELECT relation FROM @extschema@._snowflake_attachments(narrow, views)
        UNION SELECT unnest(views)
    ) AS relations (touched);

    highest := @extschema@._snowflake_highest_key(key);
    RETURN QUERY SELECT
        format('SELECT %s.snowflake_assert_after(max(%I)::bigint, %s) FROM %s', '@extschema@', col, layout_sql, tbl),
        'ACCESS SHARE', false, nullif(concat_ws(E'\n',
            CASE WHEN highest >= @extschema@._snowflake_reachable_id(layout) THEN
                format('Existing key %s lies above the next ID, so this step will fail. %s',
                    highest, @extschema@._snowflake_high_key_cure(highest, layout))
            END,
            @extschema@._snowflake_key_warnings(key)), '');

    RETURN QUERY SELECT drop_sql, exclusive, false, NULL FROM @extschema@._snowflake_attachments(narrow, views);
    RETURN QUERY
        SELECT format('DROP %sVIEW %s', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, view::regclass), exclusive, false,
            CASE WHEN EXISTS (SELECT FROM aclexplode(relacl) WHERE grantor <> relowner)
                THEN 'Privileges on it that others granted will be granted again by its owner.' END
        FROM unnest(views) WITH ORDINALITY AS v (view, place) JOIN pg_class ON oid = view ORDER BY place DESC;

    -- Before PostgreSQL 17, a partition may have an identity of its own.
    RETURN QUERY
        SELECT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', relation::regclass, col), exclusive, false,
            CASE attidentity WHEN 'a' THEN 'The column will no longer refuse values that an INSERT supplies.' END
        FROM @extschema@._snowflake_family(key) member JOIN pg_attribute ON (attrelid, attnum) = (relation, number),
            @extschema@._snowflake_owned_sequences(member)
        WHERE is_identity ORDER BY relation;

    RETURN QUERY SELECT alter_sql || ' NO INHERIT', exclusive, false, NULL
        FROM @extschema@._snowflake_clashing_not_nulls(narrow) ORDER BY descendants DESC, 1;
    -- One statement, and so one rewrite, for each table; the key's own comes first.
    RETURN QUERY
        SELECT format('ALTER TABLE %s %s', relation::regclass,
                string_agg(format('ALTER COLUMN %I TYPE bigint', attname), ', ' ORDER BY attnum)), exclusive, true,
            CASE WHEN row_number() OVER (ORDER BY relation <> tbl, relation) = 1
                THEN @extschema@._snowflake_widening_warnings(narrow) END
        FROM unnest(narrow) JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE attinhcount = 0 GROUP BY relation ORDER BY relation <> tbl, relation;
    RETURN QUERY SELECT alter_sql || ' INHERIT', exclusive, false, NULL
        FROM @extschema@._snowflake_clashing_not_nulls(narrow) ORDER BY descendants, 1;

    IF needs_default THEN
        RETURN QUERY SELECT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s.snowflake_nextval(%s)',
            tbl, col, '@extschema@', layout_sql), exclusive, false, NULL;
        -- Or dropping this table would take the sequence from the others.
        RETURN QUERY SELECT format('ALTER SEQUENCE %s OWNED BY NONE', sequence), 'SHARE ROW EXCLUSIVE', false, NULL
            FROM @extschema@._snowflake_owned_sequences(key) WHERE is_shared;
    END IF;

    RETURN QUERY
        SELECT statement, exclusive, false, NULL FROM unnest(views) WITH ORDINALITY AS v (view, place),
            @extschema@._snowflake_view_sql(view) WITH ORDINALITY AS s (statement, part)
        ORDER BY place, part;
    RETURN QUERY SELECT unnest(create_sql), exclusive, false, NULL FROM @extschema@._snowflake_attachments(narrow, views);
    RETURN QUERY
        SELECT format('REFRESH MATERIALIZED VIEW %s', view::regclass), exclusive, true,
            'It will show the present data, not that of its last refresh.'
        FROM unnest(views) WITH ORDINALITY AS v (view, place) JOIN pg_class ON oid = view
        WHERE relkind = 'm' AND relispopulated ORDER BY place;
    -- A change of type discards the column's statistics.
    RETURN QUERY
        SELECT format('ANALYZE %s', relation::regclass), 'SHARE UPDATE EXCLUSIVE', false, NULL
        FROM unnest(narrow) JOIN pg_class ON oid = relation WHERE NOT relispartition GROUP BY relation ORDER BY relation;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_steps(@extschema@._snowflake_column, @extschema@.snowflake_layout)
    IS 'internal: the steps of a migration, in order';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_migration_plan(
    tbl regclass, col name, layout @extschema@.snowflake_layout DEFAULT 'twitter'
) RETURNS TABLE (step integer, sql text, lock text, rewrites boolean, warning text) LANGUAGE sql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT @extschema@._snowflake_require(layout IS NOT NULL, '22023'::text, 'layout must not be null'::text,
        'Pass a layout, or leave it out.'::text);
    SELECT s.ordinality::integer, s.sql || ';', s.lock, s.rewrites, s.warning
    FROM @extschema@._snowflake_steps(@extschema@._snowflake_key(tbl, col), layout) WITH ORDINALITY AS s
    ORDER BY 1;
$$;
COMMENT ON FUNCTION @extschema@.snowflake_migration_plan(regclass, name, @extschema@.snowflake_layout)
    IS 'the statements that turn a key into a snowflake key; changes nothing';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_adopt(tbl regclass, col name, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statements text[];
    warnings text[];
    reason text;
    detail text;
BEGIN
    PERFORM @extschema@._snowflake_key(tbl, col);
    -- Before planning, so that no key or view is added between the plan and its steps.
    EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl);
    SELECT array_agg(sql ORDER BY step), array_agg(warning ORDER BY step) INTO statements, warnings
    FROM @extschema@.snowflake_migration_plan(tbl, col, layout);
    IF statements IS NULL THEN
        RAISE NOTICE '%.% is a snowflake key already', tbl, quote_ident(col);
        RETURN;
    END IF;
    FOR step IN 1..cardinality(statements) LOOP
        RAISE NOTICE 'step % of %: %', step, cardinality(statements), split_part(statements[step], E'\n', 1);
        IF warnings[step] IS NOT NULL THEN
            RAISE WARNING '%', warnings[step];
        END IF;
        BEGIN
            EXECUTE statements[step];
        EXCEPTION WHEN syntax_error_or_access_rule_violation OR dependent_objects_still_exist OR feature_not_supported THEN
            -- Only PostgreSQL can tell that a definition does not work with bigint.
            GET STACKED DIAGNOSTICS reason = MESSAGE_TEXT, detail = PG_EXCEPTION_DETAIL;
            RAISE USING ERRCODE = SQLSTATE,
                MESSAGE = format('cannot adopt %s.%I: "%s" fails: %s', tbl, col, split_part(statements[step], E'\n', 1), reason),
                DETAIL = btrim(detail || ' Nothing was changed.'),
                HINT = 'Correct what it names and try again, or edit and run the output of snowflake_migration_plan().';
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_adopt(regclass, name, @extschema@.snowflake_layout)
    IS 'runs snowflake_migration_plan(), all or nothing';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revert(tbl regclass, col name)
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key CONSTANT @extschema@._snowflake_column := @extschema@._snowflake_key(tbl, col);
    key_name CONSTANT name := (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number));
    counter text;
    inserter oid;
BEGIN
    EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl);
    IF NOT EXISTS (SELECT FROM @extschema@._snowflake_default_layouts(key.relation, key.number)) THEN
        RAISE NOTICE '%.% is not a snowflake key', tbl, quote_ident(key_name);
        RETURN;
    END IF;
    -- Never a shared sequence: the other tables' columns may be too narrow for its new values.
    SELECT sequence INTO counter FROM @extschema@._snowflake_owned_sequences(key) WHERE NOT is_shared;
    IF counter IS NULL THEN
        counter := @extschema@._snowflake_name_beside(tbl::oid, format('_%s_seq', left(key_name, 12)));
        EXECUTE format('CREATE SEQUENCE %s', counter);
        EXECUTE format('ALTER SEQUENCE %s OWNER TO %s', counter, (SELECT relowner::regrole FROM pg_class WHERE oid = tbl));
    END IF;
    EXECUTE format('ALTER SEQUENCE %s AS bigint INCREMENT 1 NO MINVALUE NO MAXVALUE NO CYCLE START 1 RESTART %s OWNED BY %s.%I',
        counter, greatest(@extschema@._snowflake_highest_key(key), pg_sequence_last_value(counter::regclass), 0) + 1,
        tbl, key_name);
    EXECUTE format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT nextval(%L)', tbl, key_name, counter);
    -- A snowflake default needs no grant, but a sequence does.
    FOR inserter IN
        SELECT DISTINCT grantee FROM @extschema@._snowflake_family(key) JOIN pg_class c ON c.oid = relation
        JOIN pg_attribute ON attrelid = relation, aclexplode(relacl || attacl) WHERE privilege_type = 'INSERT'
    LOOP
        EXECUTE format('GRANT USAGE ON SEQUENCE %s TO %s', counter, @extschema@._snowflake_role_sql(inserter));
    END LOOP;
    RAISE NOTICE '%.% now takes its values from %', tbl, quote_ident(key_name), counter;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_revert(regclass, name)
    IS 'goes back to a sequence, which continues above the highest key';

-- sql/common/settings.sql
-- A body in a string is parsed when it runs, and so are the definitions that a migration prints
-- and reads back. These settings would change what either means, so no function takes its caller's.
-- The time zone is left alone: partitions are documented to follow it.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN
        SELECT p.oid FROM pg_extension e
        JOIN pg_depend ON (refclassid, refobjid, deptype) = ('pg_extension'::regclass, e.oid, 'e')
        JOIN pg_proc p ON (classid, objid) = ('pg_proc'::regclass, p.oid)
        WHERE extname = 'snowflake_id' AND prosqlbody IS NULL AND proconfig IS NOT NULL
    LOOP
        EXECUTE format($alter$
            ALTER FUNCTION %s
                SET standard_conforming_strings = on SET quote_all_identifiers = off SET array_nulls = on
                SET xmloption = content SET transform_null_equals = off SET bytea_output = hex
                SET DateStyle = 'ISO, MDY' SET IntervalStyle = postgres SET extra_float_digits = 3
                SET plpgsql.extra_errors = 'none' SET plpgsql.extra_warnings = 'none' SET jit = off
            $alter$, routine);
    END LOOP;
END
$$;
