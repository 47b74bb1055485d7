-- Finding a table's highest recent key, as src/pg/stored_keys.rs does.

-- Why a column cannot be read, if so.
CREATE OR REPLACE FUNCTION tool.unreadable(relation oid, col name) RETURNS text
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT CASE
        WHEN NOT has_column_privilege(c.oid, attnum, 'SELECT') OR NOT has_schema_privilege(relnamespace, 'USAGE')
            THEN 'no right to read it'
        WHEN row_security_active(c.oid) THEN 'row security'
        WHEN relkind = 'f' THEN 'a foreign table'
        WHEN tool.base_type(atttypid)::oid >= 16384 THEN 'not plain numbers'
        -- The planner evaluates these, so a monitoring role would run the code of the table's owner.
        WHEN NOT pg_has_role(relowner, current_user, 'USAGE') AND (
            EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND coalesce(indexprs, indpred) IS NOT NULL)
            OR EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = c.oid AND stxexprs IS NOT NULL))
            THEN 'only its owner can safely plan a query on it'
    END
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE (c.oid, attname) = (relation, col);
$$;

-- The highest key of one table that lies in a range, and has this shard if one is given. It goes by an index that begins
-- with the key, or else hops through one that has it second, or else scans. The last two are paid for with pages_left.
CREATE OR REPLACE FUNCTION tool.search_table(
    relation regclass, col name, low bigint, high bigint, shard bigint, layout api.snowflake_layout,
    INOUT pages_left bigint, OUT highest bigint, OUT passed_over text
) LANGUAGE plpgsql VOLATILE SET enable_seqscan = off SET enable_sort = off SET constraint_exclusion = off @path@ AS $$
#variable_conflict use_column
DECLARE
    key CONSTANT pg_attribute := (SELECT a FROM pg_attribute a WHERE (attrelid, attname) = (relation::oid, col));
    most_hops CONSTANT bigint := least(pages_left, 16384);
    -- %1$s is the key, as a bigint.
    is_wanted CONSTANT text := 'CASE WHEN %1$s BETWEEN $1 AND $2 THEN $3 IS NULL OR %2$s(%1$s::bigint, %3$L::%4$s) = $3 END';
    by_index text;
    leading_column name;
    cost bigint;
BEGIN
    by_index := format('SELECT %1$I::bigint FROM ONLY %2$s t WHERE %1$I BETWEEN $1 AND $2 AND %3$s', col, relation,
        format(is_wanted, quote_ident(col), 'api.snowflake_shard', layout, 'api.snowflake_layout'));
    -- 1976 is the btree family of the integers.
    SELECT attname INTO leading_column
    FROM pg_index JOIN pg_attribute a ON (attrelid, attnum) = (indrelid, indkey[0]) JOIN pg_opclass first ON first.oid = indclass[0],
        generate_series(0, 1) AS place
    WHERE indrelid = relation AND indisvalid AND indpred IS NULL AND indkey[place] = key.attnum
        AND (SELECT opcfamily FROM pg_opclass WHERE oid = indclass[place]) = 1976
        AND first.opcdefault AND first.oid < 16384 AND indcollation[0] = attcollation AND has_column_privilege(relation, attnum, 'SELECT')
    ORDER BY place LIMIT 1;

    IF leading_column = col THEN
        EXECUTE format('%s ORDER BY t.%I DESC LIMIT 1', by_index, col) INTO highest USING low, high, shard;
        RETURN;
    ELSIF leading_column IS NOT NULL THEN
        EXECUTE format($query$
            WITH RECURSIVE hop (_snowflake_value) AS (
                (SELECT %1$I FROM ONLY %2$s ORDER BY 1 LIMIT 1)
                UNION ALL
                SELECT (SELECT %1$I FROM ONLY %2$s WHERE %1$I > _snowflake_value ORDER BY 1 LIMIT 1) FROM hop WHERE _snowflake_value IS NOT NULL
            )
            SELECT count(*), greatest(max((%3$s AND %1$I = _snowflake_value ORDER BY t.%4$I DESC LIMIT 1)),
                (SELECT max(key) FROM (%3$s AND %1$I IS NULL) AS unset (key)))
            FROM (TABLE hop LIMIT $4 + 1) AS hops$query$, leading_column, relation, by_index, col)
        INTO cost, highest USING low, high, shard, most_hops;
        IF cost <= most_hops THEN
            pages_left := pages_left - cost;
            RETURN;
        END IF;
    END IF;

    cost := pg_relation_size(relation) / current_setting('block_size')::integer;
    IF cost > pages_left THEN
        passed_over := 'too large to read without an index';
        RETURN;
    END IF;
    pages_left := pages_left - cost;
    EXECUTE format('SELECT max(key) FILTER (WHERE %s), CASE WHEN bool_or(key IS NULL) THEN %L END '
        'FROM (SELECT %s FROM ONLY %s WHERE %I IS NOT NULL) AS stored (key)',
        format(is_wanted, 'key', 'api.snowflake_shard', layout, 'api.snowflake_layout'), 'not plain numbers',
        format(CASE WHEN tool.base_type(key.atttypid) = 'bigint'::regtype THEN '%1$I::bigint'
            ELSE $key$CASE WHEN %1$I::text COLLATE "C" ~ '^-?[0-9]{1,19}$' THEN %1$I::text::numeric END$key$ END, col), relation, col)
    INTO highest, passed_over USING low, high, shard;
END
$$;

-- The same for a table and each descendant. A thorough search waits for locks, and scans tables of any size.
CREATE OR REPLACE FUNCTION tool.search_family(
    tbl oid, number smallint, low bigint, high bigint, shard bigint, layout api.snowflake_layout, is_thorough boolean
) RETURNS TABLE (relation oid, highest bigint, passed_over text) LANGUAGE plpgsql VOLATILE ROWS 1 @path@ AS $$
#variable_conflict use_column
DECLARE
    col CONSTANT name := (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (tbl, number));
    budget bigint := CASE WHEN is_thorough THEN 1::bigint << 62 ELSE 16384 END;
BEGIN
    FOR relation IN
        SELECT member FROM tool.partition_tree(tbl) AS member JOIN pg_class c ON c.oid = member
        WHERE relkind IN ('r', 'f', 'm') AND NOT pg_is_other_temp_schema(relnamespace) AND NOT (relpersistence = 'u' AND pg_is_in_recovery())
    LOOP
        highest := NULL;
        passed_over := tool.unreadable(relation, col);
        -- The rollback lets go of the locks, so that a thousand tables need no more than one.
        BEGIN
            IF NOT is_thorough THEN
                SET LOCAL lock_timeout = 1;
            END IF;
            IF passed_over IS NULL THEN
                SELECT * INTO budget, highest, passed_over FROM tool.search_table(relation::regclass, col, low, high, shard, layout, budget);
            END IF;
            RAISE SQLSTATE 'SF000';
        EXCEPTION
            WHEN SQLSTATE 'SF000' THEN NULL;
            WHEN lock_not_available THEN
                IF is_thorough THEN
                    RAISE;
                END IF;
                passed_over := 'locked';
            WHEN undefined_table OR undefined_column OR syntax_error THEN
                -- It was dropped or altered meanwhile.
                passed_over := CASE WHEN EXISTS (SELECT FROM pg_class WHERE oid = relation) THEN 'locked' END;
        END;
        IF highest IS NOT NULL OR passed_over IS NOT NULL THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

-- The highest recent key of this database's shard in a table and in each descendant.
CREATE OR REPLACE FUNCTION tool.recent_keys(
    tbl oid, number smallint, layout api.snowflake_layout, since timestamptz, waits_for_locks boolean
) RETURNS TABLE (relation oid, highest bigint, is_ahead boolean, passed_over text) LANGUAGE sql VOLATILE STRICT ROWS 1 @path@ AS $$
    SELECT tool.require_read_committed() WHERE waits_for_locks;
    SELECT relation, highest, core.has_yet_to_pass(highest, layout) IS TRUE, passed_over
    FROM tool.search_family(tbl, number, api.snowflake_min_id(since, layout), api.snowflake_max_id('infinity'::timestamptz, layout),
        coalesce((core.status()).shard_id, -1)::bigint, layout, waits_for_locks);
$$;

-- Whether a table or a descendant has a key in this range; NULL if it cannot be read.
CREATE OR REPLACE FUNCTION tool.holds_keys(tbl oid, number smallint, low bigint, high bigint) RETURNS boolean
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT CASE WHEN count(highest) > 0 THEN true WHEN count(*) = 0 THEN false END
    FROM tool.search_family(tbl, number, low, high, NULL, 'twitter', true);
$$;

-- Catches up with the keys that can be read at once: rows may have come without their fence. Says which tables it could not read.
CREATE OR REPLACE FUNCTION tool.pass_keys_within(reach interval) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
#variable_conflict use_column
DECLARE
    floor_ms bigint;
    unread text;
BEGIN
    SELECT max(core.ms_of(highest, spec) + spec.tick_ms)
            FILTER (WHERE is_ahead AND highest < api.snowflake_min_id(now() + reach, layout)),
        tool.listing('could not catch up with', array_agg(format('%s (%s)', place, passed_over)) FILTER (WHERE passed_over IS NOT NULL))
    INTO floor_ms, unread FROM tool.stored_keys(false), core.spec_of(layout) AS spec;
    PERFORM core.raise_floor(floor_ms, core.now());
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN unread;
END
$$;

-- The same, as a shard is set.
CREATE OR REPLACE FUNCTION tool.pass_stored_keys() RETURNS void
    LANGUAGE plpgsql VOLATILE @path@ AS $$
DECLARE
    unread CONSTANT text := tool.pass_keys_within(core.max_clock_jump());
BEGIN
    IF unread IS NOT NULL THEN
        RAISE WARNING USING MESSAGE = unread, HINT = 'If their rows came from another server in this shard, call snowflake_catch_up().';
    END IF;
END
$$;

-- The same, inside any role's call for an ID. That role may have stored a key far ahead, and must not learn of others' tables.
CREATE OR REPLACE FUNCTION tool.heal_lost_fence() RETURNS void
    LANGUAGE plpgsql VOLATILE SET client_min_messages = error @pinned@ AS $$
DECLARE
    -- While ALTER TABLE rewrites, the catalog does not describe the stored rows.
    unread CONSTANT text := CASE WHEN EXISTS (SELECT FROM pg_class WHERE relrewrite <> 0)
        THEN 'could not read the stored keys while a table is rewritten' ELSE tool.pass_keys_within('1 hour') END;
BEGIN
    IF unread IS NOT NULL THEN
        RAISE LOG USING MESSAGE = unread, HINT = 'The fence was overwritten. Call snowflake_catch_up().';
    END IF;
END
$$;
