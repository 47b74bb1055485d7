-- The last step of a plan, which compares what it has made again with what was there. catalog/description.sql has the proof.

-- What a rewrite of a scope makes again from text. A table's own defaults are not.
CREATE OR REPLACE FUNCTION tool.remade_objects(scope record.scope) RETURNS record.object[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
BEGIN
    RETURN ARRAY(
        SELECT (classid, objid)::record.object FROM tool.dependents(scope.narrow, scope.views)
        WHERE classid <> 'pg_attrdef'::regclass OR refobjid = ANY (scope.views)
        UNION SELECT ('pg_class'::regclass, index)::record.object FROM tool.indexes_on(scope.narrow) AS index);
END
$$;

-- That step; NULL if nothing is made again.
CREATE OR REPLACE FUNCTION tool.proof_sql(scope record.scope) RETURNS text
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
#variable_conflict use_column
DECLARE
    hosts CONSTANT text[] := ARRAY(
        SELECT relation::regclass::text COLLATE "C" FROM unnest(scope.narrow) UNION SELECT unnest(scope.views)::regclass::text ORDER BY 1);
    before CONSTANT jsonb := tool.describe(ARRAY(
        SELECT it FROM unnest(tool.remade_objects(scope)) AS it
        WHERE NOT EXISTS (SELECT FROM pg_type WHERE (catalog, object) = ('pg_type'::regclass, oid) AND typrelid = 0)
            AND NOT EXISTS (SELECT FROM pg_sequence WHERE (catalog, object) = ('pg_class'::regclass, seqrelid))
        UNION SELECT ('pg_class'::regclass, unnest)::record.object FROM unnest(scope.views)
        UNION SELECT ('pg_trigger'::regclass, trigger)::record.object FROM tool.renewable_triggers(scope)), false);
BEGIN
    RETURN CASE WHEN before <> '{}' THEN format(E'SELECT %s(\n  %L::regclass[],\n  %L::jsonb)', 'tool.compare', hosts, before) END;
END
$$;

-- The present description of what an earlier one names, among these relations and what depends on them.
CREATE OR REPLACE FUNCTION tool.described_again(relations regclass[], before jsonb) RETURNS jsonb
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT tool.describe(ARRAY(
        SELECT (classid, objid)::record.object FROM (
            SELECT classid::regclass, objid FROM unnest(relations) AS host, tool.needing(host)
            UNION SELECT 'pg_class', indexrelid FROM pg_index WHERE indrelid = ANY (relations)
            UNION SELECT 'pg_class', unnest(relations)::oid
        ) AS near WHERE before ? pg_describe_object(classid, objid, 0)), false);
$$;

-- A step of a plan.
CREATE OR REPLACE FUNCTION tool.compare(relations regclass[], before jsonb) RETURNS void
    LANGUAGE sql VOLATILE STRICT @pinned@ AS $$
    SELECT tool.require_same(before, latest.described_again(relations, before),
        'Roll back if you run a plan yourself. Then drop it, migrate, and make it again; or disable the event trigger that changed it.');
$$;
