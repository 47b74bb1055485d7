-- Going back to a sequence.

-- The roles that may insert into a column's table, directly or through views and rules.
-- A snowflake default needs no grant. A sequence does, and of the role that sent the statement, even
-- if a view or a rule passes it on with its owner's rights.
CREATE OR REPLACE FUNCTION tool.inserters(key record.column) RETURNS SETOF oid
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    WITH RECURSIVE entrance (relation, privilege) AS (
        SELECT relation, 'INSERT' FROM tool.family(key)
        UNION
        SELECT ev_class, CASE ev_type WHEN '2' THEN 'UPDATE' WHEN '4' THEN 'DELETE' ELSE 'INSERT' END
        FROM entrance JOIN pg_depend ON (refclassid, refobjid, classid) = ('pg_class'::regclass, relation, 'pg_rewrite'::regclass)
        JOIN pg_rewrite r ON r.oid = objid JOIN pg_class c ON c.oid = ev_class
        -- That bit stands for INSERT.
        WHERE CASE rulename WHEN '_RETURN' THEN relkind = 'v' AND pg_relation_is_updatable(ev_class, false) & (1 << 3) <> 0
            ELSE pg_get_ruledef(r.oid) LIKE '%INSERT INTO %' END
    )
    SELECT DISTINCT grantee FROM entrance JOIN pg_class c ON c.oid = relation JOIN pg_attribute ON attrelid = relation,
        aclexplode(coalesce(relacl, acldefault('r', relowner)) || attacl)
    WHERE privilege_type = privilege;
$$;

-- What a revert must lock; nothing if the column is no snowflake key.
CREATE OR REPLACE FUNCTION tool.revert_relations(tbl regclass, col name) RETURNS oid[]
    LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
DECLARE
    key CONSTANT record.column := tool.integer_column(tbl, col, false);
BEGIN
    IF NOT tool.issues(key, NULL) THEN
        RETURN '{}';
    END IF;
    PERFORM tool.require_owner(relation) FROM tool.family(key);
    PERFORM tool.require(NOT tool.is_citus_table(key.relation), '0A000',
        format('cannot revert %s.%I: Citus would start each worker''s sequence below the existing keys', tbl, col),
        'Nothing was changed. Keep the snowflake default, or call undistribute_table() and leave the table undistributed.');
    RETURN ARRAY(SELECT relation FROM tool.family(key) ORDER BY relation <> tbl, relation)
        || ARRAY(SELECT sequence::oid FROM tool.owned_sequences(key) WHERE NOT is_shared ORDER BY 1);
END
$$;

-- A key above every one that this database has issued for a column. Nothing tells for sure whether rows were deleted.
CREATE OR REPLACE FUNCTION tool.last_possible_key(key record.column) RETURNS bigint
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT max(api.snowflake_max_id(fence_time, layout))
    FROM tool.family(key) AS member, tool.default_layouts(member.relation, member.number) AS layout, api.snowflake_status;
$$;

-- The statements of a revert, which hold only while its locks do.
CREATE OR REPLACE FUNCTION tool.revert_sql(tbl regclass, col name) RETURNS SETOF text
    LANGUAGE plpgsql STABLE @reader@ AS $$
#variable_conflict use_column
DECLARE
    key CONSTANT record.column := tool.integer_column(tbl, col, false);
    key_name CONSTANT name := (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (key.relation, key.number));
    -- Never a shared sequence: the other tables' columns may be too narrow for its new values.
    owned CONSTANT oid := (SELECT min(sequence::oid) FROM tool.owned_sequences(key) WHERE NOT is_shared);
    counter CONSTANT text := coalesce(tool.name(owned), tool.name_beside(tbl, format('_%s_seq', left(key_name, 12))));
BEGIN
    IF NOT tool.issues(key, NULL) THEN
        RETURN;
    END IF;
    IF owned IS NULL THEN
        RETURN NEXT format('CREATE SEQUENCE %s', counter);
        RETURN NEXT format('ALTER SEQUENCE %s OWNER TO %s', counter, (SELECT relowner::regrole FROM pg_class WHERE oid = tbl));
        -- Default privileges would let roles move it that have no right on the table.
        RETURN QUERY SELECT DISTINCT format('REVOKE ALL ON SEQUENCE %s FROM %s', counter, tool.role_sql(grantee))
            FROM pg_class c JOIN pg_default_acl ON defaclnamespace IN (0, relnamespace), aclexplode(defaclacl)
            WHERE c.oid = tbl AND defaclobjtype = 'S' AND grantee <> relowner;
    END IF;
    RETURN NEXT format('ALTER SEQUENCE %s AS bigint INCREMENT 1 NO MINVALUE NO MAXVALUE NO CYCLE START 1 RESTART %s OWNED BY %s.%I',
        counter, greatest(tool.highest_key(key), tool.last_possible_key(key), pg_sequence_last_value(owned), 0) + 1, tbl, key_name);
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT nextval(%L)', tbl, key_name, counter);
    RETURN QUERY SELECT format('GRANT USAGE ON SEQUENCE %s TO %s', counter, tool.role_sql(role))
        FROM tool.inserters(key) AS role WHERE role <> (SELECT relowner FROM pg_class WHERE oid = tbl);
END
$$;

-- A revert, under its locks.
CREATE OR REPLACE FUNCTION tool.revert_now(tbl regclass, col name) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
DECLARE
    statements CONSTANT text[] := ARRAY(SELECT latest.revert_sql(tbl, col));
BEGIN
    PERFORM tool.note_last_writes(ARRAY[tool.find_column(tbl, col)]) WHERE statements <> '{}';
    PERFORM tool.execute_all(statements);
    RETURN statements <> '{}';
END
$$;

-- Gives a key a sequence; false if it is no snowflake key.
CREATE OR REPLACE FUNCTION tool.revert(tbl regclass, col name) RETURNS boolean
    LANGUAGE sql VOLATILE @path@ AS $$
    SELECT tool.with_locks('ACCESS EXCLUSIVE', '400 ms', 'latest.revert_relations($1, $2)', 'tool.revert_now($1, $2)', tbl, col)::boolean;
$$;
