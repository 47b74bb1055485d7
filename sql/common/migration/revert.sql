-- Going back to a sequence.

-- The roles that may insert into a column's table, directly or through views and rules.
-- A snowflake default needs no grant. A sequence does, and of the role that sent the statement, even
-- if a view or a rule passes it on with its owner's rights.
CREATE OR REPLACE FUNCTION our.inserters(key our.column) RETURNS SETOF oid
    LANGUAGE sql STABLE STRICT @inner@ AS $$
    WITH RECURSIVE entrance (relation, privilege) AS (
        SELECT relation, 'INSERT' FROM our.family(key)
        UNION
        SELECT ev_class, CASE ev_type WHEN '2' THEN 'UPDATE' WHEN '4' THEN 'DELETE' ELSE 'INSERT' END
        FROM entrance JOIN pg_depend ON (refclassid, refobjid, classid) = ('pg_class'::regclass, relation, 'pg_rewrite'::regclass)
        JOIN pg_rewrite r ON r.oid = objid JOIN pg_class c ON c.oid = ev_class
        -- Command type 3 is INSERT.
        WHERE CASE rulename WHEN '_RETURN' THEN relkind = 'v' AND pg_relation_is_updatable(ev_class, false) & (1 << 3) <> 0
            ELSE ev_action::text LIKE '%:commandType 3 %' END
    )
    SELECT DISTINCT grantee FROM entrance JOIN pg_class c ON c.oid = relation JOIN pg_attribute ON attrelid = relation,
        aclexplode(coalesce(relacl, acldefault('r', relowner)) || attacl)
    WHERE privilege_type = privilege;
$$;

-- What a revert must lock; nothing if the column is no snowflake key.
CREATE OR REPLACE FUNCTION our.revert_relations(tbl regclass, col name) RETURNS oid[]
    LANGUAGE plpgsql STABLE @inner@ AS $$
DECLARE
    key CONSTANT our.column := our.integer_column(tbl, col, false);
BEGIN
    IF NOT our.issues(key, NULL::api.snowflake_layout) THEN
        RETURN '{}';
    END IF;
    PERFORM our.require_owner(relation) FROM our.family(key);
    PERFORM our.require(NOT our.is_citus_table(key.relation), '0A000'::text,
        format('cannot revert %s.%I: Citus would start each worker''s sequence below the existing keys', tbl, col),
        'Nothing was changed. Keep the snowflake default, or call undistribute_table() and leave the table undistributed.'::text);
    RETURN ARRAY(SELECT relation FROM our.family(key) ORDER BY relation <> tbl, relation)
        || ARRAY(SELECT sequence::oid FROM our.owned_sequences(key) WHERE NOT is_shared ORDER BY 1);
END
$$;

-- A key above every snowflake that a column has had, or NULL if it shows no sign of any: it holds none, and has had no more
-- rows than its sequence gave. The statistics may forget, but such a counter never reaches a snowflake either.
CREATE OR REPLACE FUNCTION our.last_possible_key(key our.column, highest bigint, counted bigint) RETURNS bigint
    LANGUAGE sql STABLE @inner@ AS $$
    SELECT max(api.snowflake_max_id(fence_time, layout))
    FROM our.family(key) AS member, our.default_layouts(member.relation, member.number) AS layout, api.snowflake_status
    WHERE highest >= our.first_timed_id(layout) OR our.first_timed_id(layout) < 1::bigint << 32
        OR counted < (SELECT sum(pg_stat_get_tuples_inserted(relation) + pg_stat_get_xact_tuples_inserted(relation)) FROM our.family(key));
$$;

-- The statements of a revert, which hold only while its locks do.
CREATE OR REPLACE FUNCTION our.revert_sql(tbl regclass, col name) RETURNS SETOF text
    LANGUAGE plpgsql STABLE @inner@ AS $$
DECLARE
    key CONSTANT our.column := our.integer_column(tbl, col, false);
    key_name CONSTANT name := (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number));
    -- Never a shared sequence: the other tables' columns may be too narrow for its new values.
    owned CONSTANT oid := (SELECT min(sequence::oid) FROM our.owned_sequences(key) WHERE NOT is_shared);
    counter CONSTANT text := coalesce(our.name(owned), our.name_beside(tbl::oid, format('_%s_seq', left(key_name, 12))));
    highest bigint;
    counted bigint;
BEGIN
    IF NOT our.issues(key, NULL::api.snowflake_layout) THEN
        RETURN;
    END IF;
    highest := our.highest_key(key);
    counted := greatest(highest, pg_sequence_last_value(owned), 0);
    IF owned IS NULL THEN
        RETURN NEXT format('CREATE SEQUENCE %s', counter);
        RETURN NEXT format('ALTER SEQUENCE %s OWNER TO %s', counter, (SELECT relowner::regrole FROM pg_class WHERE oid = tbl));
        -- Default privileges would let roles move it that have no right on the table.
        RETURN QUERY SELECT DISTINCT format('REVOKE ALL ON SEQUENCE %s FROM %s', counter, our.role_sql(grantee))
            FROM pg_class c JOIN pg_default_acl ON defaclnamespace IN (0, relnamespace), aclexplode(defaclacl)
            WHERE c.oid = tbl AND defaclobjtype = 'S' AND grantee <> relowner;
    END IF;
    RETURN NEXT format('ALTER SEQUENCE %s AS bigint INCREMENT 1 NO MINVALUE NO MAXVALUE NO CYCLE START 1 RESTART %s OWNED BY %s.%I',
        counter, greatest(counted, our.last_possible_key(key, highest, counted)) + 1, tbl, key_name);
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT nextval(%L)', tbl, key_name, counter);
    RETURN QUERY SELECT format('GRANT USAGE ON SEQUENCE %s TO %s', counter, our.role_sql(role))
        FROM our.inserters(key) AS role WHERE role <> (SELECT relowner FROM pg_class WHERE oid = tbl);
END
$$;

CREATE OR REPLACE FUNCTION api.snowflake_revert(tbl regclass, col name) RETURNS void
    LANGUAGE plpgsql VOLATILE @entry@ AS $$
DECLARE
    attempt our.attempt := our.first_attempt('ACCESS EXCLUSIVE'::text, interval '400 ms');
    statements text[];
    statement text;
BEGIN
    LOOP
        BEGIN
            attempt := our.lock_all(attempt, latest.revert_relations(tbl, col));
            PERFORM our.require_locks(attempt, latest.revert_relations(tbl, col));
            statements := ARRAY(SELECT latest.revert_sql(tbl, col));
            PERFORM our.note_last_writes(ARRAY[our.find_column(tbl, col)]) WHERE statements <> '{}';
            FOREACH statement IN ARRAY statements LOOP
                EXECUTE statement;
            END LOOP;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            attempt := our.wait_for_holders(attempt);
        END;
    END LOOP;
    PERFORM our.end_attempts(attempt);
    RAISE NOTICE '%.% %', tbl, quote_ident(col),
        CASE cardinality(statements) WHEN 0 THEN 'is not a snowflake key' ELSE 'now takes its values from a sequence' END;
END
$$;
COMMENT ON FUNCTION api.snowflake_revert(regclass, name)
    IS 'goes back to a sequence, which continues above every key that the column has had';
