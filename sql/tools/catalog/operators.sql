-- Definitions whose text does not say all that they mean.
--
-- A migration makes views, indexes and the like again from their text, with only pg_catalog on the search path.
-- In a few forms PostgreSQL prints no operator, and so would find another: text's = in the place of citext's.
-- description.sql would notice too, but only after the tables have been rewritten.

-- Those of these objects that use an operator of another schema in such a form.
CREATE OR REPLACE FUNCTION tool.implied_operators(objects record.object[])
    RETURNS TABLE (object record.object, operator regoperator, form text) LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
        WITH used AS MATERIALIZED (
            SELECT DISTINCT classid, objid, refobjid FROM pg_depend
            WHERE refclassid = 'pg_operator'::regclass AND (classid, objid)::record.object = ANY (objects)
                AND (SELECT oprnamespace FROM pg_operator WHERE oid = refobjid) <> 'pg_catalog'::regnamespace
        ), silent (form, pattern) AS (VALUES
            ('IS DISTINCT FROM', '\{DISTINCTEXPR :opno \d+ '),
            ('NULLIF', '\{NULLIFEXPR :opno \d+ '),
            -- An operator whose first operand is the value after CASE.
            ('CASE ... WHEN', ':opno \d+ [^}]*\{CASETESTEXPR '),
            ('JOIN ... USING', ' :usingClause \(.*? :rtindex '),
            -- Rows print the operator of their first column alone.
            ('a comparison of rows', ' :opnos \(o [\d ]*\)'),
            ('a comparison of rows', ' :testexpr \{BOOLEXPR .*? :operName \(')
        )
        SELECT DISTINCT (classid, objid)::record.object, refobjid::regoperator, form
        FROM used, tool.parse_tree(classid::regclass, objid) AS tree, silent, regexp_matches(tree, pattern, 'g') AS part
        WHERE part[1] ~ format(':opnos? [(o\d ]*\m%s\M', refobjid);
END
$$;

-- Fails if one of these objects could change its meaning when it is made again.
CREATE OR REPLACE FUNCTION tool.refuse_implied_operators(subject text, objects record.object[]) RETURNS void
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    problems CONSTANT text := tool.listing(format('cannot %s, as these could change their meaning', subject), ARRAY(
        SELECT format('%s uses %s in %s', pg_describe_object((object).catalog, (object).object, 0), operator, form)
        FROM tool.implied_operators(objects) ORDER BY 1));
BEGIN
    PERFORM tool.require(problems IS NULL, '0A000', rtrim(problems, '.'),
        'Nothing was changed. Write each with its operator, as in JOIN ... ON a.x = b.x; or drop it, run this again, '
        'and put it back.');
END
$$;
