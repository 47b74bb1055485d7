-- The proof that both ways of migrating share: describe each object, make the change, describe it again, and compare.
--
-- Views, indexes and the like are made again from their text, and PostgreSQL then looks up each function and operator
-- anew. It may find another: by a new type, a later overload, or the search path of a saved plan. And a statement that
-- we did not think of would lose a right or a comment.

-- The stored expressions of an object; NULL if it has none.
CREATE OR REPLACE FUNCTION tool.parse_tree(catalog regclass, object oid) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN nullif(CASE catalog::text
        WHEN 'pg_rewrite' THEN (SELECT concat(ev_qual, ev_action) FROM pg_rewrite WHERE oid = object)
        WHEN 'pg_trigger' THEN (SELECT tgqual::text FROM pg_trigger WHERE oid = object)
        WHEN 'pg_policy' THEN (SELECT concat(polqual, polwithcheck) FROM pg_policy WHERE oid = object)
        WHEN 'pg_constraint' THEN (SELECT conbin::text FROM pg_constraint WHERE oid = object)
        WHEN 'pg_attrdef' THEN (SELECT adbin::text FROM pg_attrdef WHERE oid = object)
        WHEN 'pg_statistic_ext' THEN (SELECT stxexprs::text FROM pg_statistic_ext WHERE oid = object)
        WHEN 'pg_proc' THEN (SELECT concat(proargdefaults, prosqlbody) FROM pg_proc WHERE oid = object)
        WHEN 'pg_class' THEN (
            SELECT concat(indexprs, indpred) FROM pg_index WHERE indexrelid = object
            UNION ALL SELECT partexprs::text FROM pg_partitioned_table WHERE partrelid = object
            UNION ALL SELECT ev_action::text FROM pg_rewrite WHERE (ev_class, rulename) = (object, '_RETURN'))
    END, '');
END
$$;

-- The functions and operators in a parse tree. Widening may change PostgreSQL's own casts, and the integer types of its own
-- functions, but for those whose result shows the width. A join's whole row has the join's columns, so those count too.
CREATE OR REPLACE FUNCTION tool.calls_in(tree text) RETURNS text[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    shows_width CONSTANT text := '^(<<|to_hex|to_bin|to_oct|"bit"|bytea)\(';
BEGIN
    RETURN ARRAY(
        -- What PostgreSQL defines has an OID below 16384.
        SELECT CASE WHEN callee >= 16384 OR name ~ shows_width THEN name
            -- A sum of bigints is a numeric, which differs only in how it divides.
            WHEN is_operator AND NOT starts_with(name, '/(') THEN regexp_replace(name, '\m(smallint|integer|numeric)\M', 'bigint', 'g')
            ELSE regexp_replace(name, '\m(smallint|integer)\M', 'bigint', 'g') END COLLATE "C"
        FROM regexp_matches(tree, ' :(opnos?|funcid|aggfnoid|winfnoid) (?:\(o )?([\d ]*\d)', 'g') AS field,
            starts_with(field[1], 'opno') AS is_operator, unnest(string_to_array(field[2], ' ')::oid[]) AS callee,
            concat(CASE WHEN is_operator THEN callee::regoperator::text ELSE callee::regprocedure::text END) AS name
        WHERE is_operator OR name ~ shows_width OR callee NOT IN (SELECT castfunc FROM pg_cast WHERE castfunc < 16384)
        UNION ALL
        -- A function for any type may go by the type of a column that it is given.
        SELECT format('%s of %s', p.oid::regprocedure, passed[2]::oid::regtype)
        FROM regexp_matches(tree, ':funcid (\d+) [^{]*\{VAR :varno \d+ :varattno \d+ :vartype (2[013]) ', 'g') AS passed
        JOIN pg_proc p ON p.oid = passed[1]::oid JOIN pg_type t ON t.oid = proargtypes[0]
        WHERE typtype = 'p' AND (p.oid >= 16384 OR proname IN ('pg_typeof', 'pg_column_size'))
        UNION ALL
        SELECT 'a join of ' || cardinality(string_to_array(columns[1], ' '))
        FROM regexp_matches(tree, ':join(?:left|right)cols \(i ([\d ]*)\)', 'g') AS columns WHERE tree LIKE '%:varattno 0 :vartype 2249 %'
        ORDER BY 1);
END
$$;

-- Privileges in a form to compare.
CREATE OR REPLACE FUNCTION tool.sorted_rights(acl aclitem[], is_exact boolean) RETURNS text[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN ARRAY(
        SELECT (grantee::regrole, privilege_type, bool_or(is_grantable), CASE WHEN is_exact THEN min(grantor) END)::text
        FROM aclexplode(acl) GROUP BY grantee, privilege_type, CASE WHEN is_exact THEN grantor END ORDER BY 1);
END
$$;

-- An object's owner, rights and settings; NULL for one that need not stay as it is.
CREATE OR REPLACE FUNCTION tool.state_of(catalog regclass, object oid, is_exact boolean) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN CASE catalog::text
        WHEN 'pg_class' THEN (
            SELECT (relowner::regrole, relpersistence, (SELECT spcname FROM pg_tablespace t WHERE t.oid = reltablespace),
                relrowsecurity, relforcerowsecurity, relreplident, reloptions,
                tool.sorted_rights(coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)), is_exact),
                (SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = object LIMIT 1),
                (SELECT (indisvalid AND is_exact, indisclustered, indisreplident) FROM pg_index WHERE indexrelid = object),
                ARRAY(SELECT (attname, attnotnull, attidentity, attgenerated, attstattarget, tool.sorted_rights(attacl, is_exact))::text
                    FROM pg_attribute WHERE attrelid = object AND attnum > 0 AND NOT attisdropped AND relkind NOT IN ('i', 'I')
                    ORDER BY attnum))::text
            FROM pg_class WHERE oid = object AND relnamespace <> 'pg_toast'::regnamespace)
        WHEN 'pg_proc' THEN (
            SELECT (proowner::regrole, tool.sorted_rights(coalesce(proacl, acldefault('f', proowner)), is_exact))::text
            FROM pg_proc WHERE oid = object)
        WHEN 'pg_type' THEN (SELECT concat(typacl) FROM pg_type WHERE oid = object)
        WHEN 'pg_trigger' THEN (
            SELECT tgenabled::text FROM pg_trigger WHERE oid = object AND NOT tgisinternal AND NOT starts_with(tgname, '~snowflake_'))
        -- A foreign key is complete only after the clean-up, and NOT NULL shows in its column.
        WHEN 'pg_constraint' THEN (
            SELECT CASE WHEN contype = 'f' THEN (SELECT 'f' FROM tool.foreign_keys(ARRAY[object]) WHERE is_on_leaf)
                WHEN contype <> 'n' AND conname <> tool.partition_guard()
                THEN (contype, convalidated, condeferrable, condeferred)::text END
            FROM pg_constraint WHERE oid = object)
        ELSE ''
    END;
END
$$;

-- For each of these objects, by its name, a digest of its calls and one of its state and comments. A rewrite in place makes
-- indexes valid and the owner every grantor, so those count only in an exact one.
CREATE OR REPLACE FUNCTION tool.describe(objects record.object[], is_exact boolean) RETURNS jsonb
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN (
        SELECT coalesce(jsonb_object_agg(pg_describe_object(catalog, object, 0), jsonb_build_array(
            tool.digest(tool.calls_in(tool.parse_tree(catalog, object))::text),
            tool.digest(state || ARRAY(
                SELECT description FROM pg_description WHERE (classoid, objoid) = (catalog, object) AND state <> 'f' ORDER BY 1)::text))), '{}')
        FROM unnest(objects), tool.state_of(catalog, object, is_exact) AS state WHERE state IS NOT NULL);
END
$$;

-- Fails unless two descriptions agree. The hint is for a difference other than in the calls.
CREATE OR REPLACE FUNCTION tool.require_same(before jsonb, after jsonb, hint text) RETURNS void
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    recalled text[];
    changed text[];
BEGIN
    SELECT array_agg(key ORDER BY key) FILTER (WHERE old.value -> 0 <> new.value -> 0), array_agg(key ORDER BY key) INTO recalled, changed
    FROM jsonb_each(before) old FULL JOIN jsonb_each(after) new USING (key) WHERE old.value IS DISTINCT FROM new.value;
    PERFORM tool.require(recalled IS NULL, '0A000', rtrim(tool.listing('these would call other functions or operators than before, or read other columns', recalled), '.'),
        'Roll back if you run a plan yourself. Then drop them, migrate, and make them again as you mean them.');
    PERFORM tool.require(changed IS NULL, '0A000', rtrim(tool.listing('this would not stay as it is', changed), '.'), hint);
END
$$;
