-- Which columns generate keys, and in what layout.

-- No counter gets this far, and a snowflake of the usual shape passes it on its epoch's first day.
CREATE OR REPLACE FUNCTION tool.counter_limit() RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN 100000000000000;

-- Whether a column's default issues snowflakes: in this layout, or with NULL in any.
CREATE OR REPLACE FUNCTION tool.issues(key record.column, layout api.snowflake_layout) RETURNS boolean
    LANGUAGE sql STABLE @reader@ AS $$
    SELECT EXISTS (
        SELECT FROM tool.default_layouts(key.relation, key.number) AS used
        WHERE layout IS NULL OR used OPERATOR(@extschema@.=) layout);
$$;

-- The one constant layout of a column's default, or NULL.
CREATE OR REPLACE FUNCTION tool.layout_of(key record.column) RETURNS api.snowflake_layout
    LANGUAGE sql STABLE STRICT @reader@ AS $$
    SELECT CASE
        WHEN cardinality(layouts) = 1 THEN layouts[1]
        WHEN layouts = '{}' AND EXISTS (
            SELECT FROM tool.default_needs(key.relation, key.number), pg_identify_object(refclassid, refobjid, 0)
            WHERE starts_with(identity, 'snowflake.nextval('))
        THEN 'pgedge'
    END
    FROM (SELECT ARRAY(SELECT tool.default_layouts(key.relation, key.number))) AS found (layouts);
$$;

-- The columns whose defaults issue snowflakes, but for other sessions' temporary tables.
CREATE OR REPLACE FUNCTION tool.key_columns()
    RETURNS TABLE (tbl regclass, number smallint, col name, layout api.snowflake_layout, uses_own_shard boolean)
    LANGUAGE sql STABLE @reader@ AS $$
    WITH call AS MATERIALIZED (
        SELECT classid, objid, refobjid FROM pg_depend
        WHERE refclassid = 'pg_proc'::regclass AND classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass)
    ), called AS MATERIALIZED (
        SELECT p FROM pg_proc p WHERE oid IN (SELECT refobjid FROM call)
    ), issuer AS MATERIALIZED (
        SELECT (p).oid, strpos(CASE WHEN tool.is_users(p) THEN tool.body(p) ELSE (p).proname END, 'snowflake_nextval_for') = 0 AS is_own
        FROM called
        WHERE (p).proname IN ('snowflake_nextval', 'gen_snowflake', 'snowflake_nextval_for') OR tool.is_users(p) AND tool.may_return_id(p)
    ), caller AS (
        SELECT classid, objid, bool_or(is_own) AS uses_own_shard FROM call JOIN issuer ON oid = refobjid GROUP BY classid, objid
    ), defaulted AS (
        SELECT adrelid AS relation, adnum AS number, uses_own_shard
        FROM caller JOIN pg_attrdef d ON (classid, objid) = ('pg_attrdef'::regclass, d.oid)
        UNION ALL
        -- A domain's default counts where the column has none.
        SELECT attrelid, attnum, uses_own_shard
        FROM caller JOIN pg_attribute ON (classid, objid) = ('pg_type'::regclass, atttypid) WHERE NOT atthasdef
    ), insertable AS MATERIALIZED (
        SELECT defaulted.*, attname FROM defaulted JOIN pg_class c ON c.oid = relation
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE relkind IN ('r', 'p', 'f', 'v') AND (atthasdef OR relkind <> 'v') AND NOT pg_is_other_temp_schema(relnamespace)
    ), keyed AS MATERIALIZED (
        SELECT *, coalesce(layout::text, '') AS spelling FROM insertable, tool.default_layouts(relation, number) AS layout
    )
    SELECT relation::regclass, number, attname, layout, uses_own_shard FROM keyed
    -- A thousand partitions with their parent's default count as one column.
    WHERE (relation, attname, spelling) NOT IN (
        SELECT inhrelid, attname, spelling FROM keyed JOIN pg_inherits ON inhparent = relation);
$$;

-- The columns of whole numbers that a sequence or a function fills, in the tables that the caller can see.
CREATE OR REPLACE FUNCTION tool.generated_columns() RETURNS TABLE (
    tbl regclass, number smallint, col name, type regtype, source text, sequence oid, is_key boolean, is_inherited boolean
) LANGUAGE sql STABLE @reader@ AS $$
    WITH candidate AS MATERIALIZED (
        SELECT attrelid, attnum, attname, atttypid, attidentity, attinhcount, pg_get_expr(adbin, 0) AS expression
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
        LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
        -- Users' objects have OIDs from 16384 on; those of extensions are left out.
        WHERE relkind IN ('r', 'p') AND c.oid >= 16384 AND NOT pg_is_other_temp_schema(relnamespace)
            AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e'))
            AND NOT attisdropped AND attgenerated = '' AND (atthasdef OR attidentity <> '' OR typdefaultbin IS NOT NULL)
            AND CASE typtype WHEN 'd' THEN tool.base_type(atttypid) ELSE atttypid END::regtype::text
                IN ('smallint', 'integer', 'bigint', 'numeric')
    ), sourced AS MATERIALIZED (
        SELECT *,
            CASE
                WHEN attidentity <> '' THEN 'identity'
                -- Nothing but the call, in today's spelling or that of old dumps, and casts of it.
                WHEN expression ~ '^\(*nextval\(\(?''([^'']|'''')*''::(text\)::)?regclass\)(\)::\w+)*$' THEN 'sequence'
                WHEN EXISTS (SELECT FROM tool.default_layouts(attrelid, attnum)) THEN 'snowflake'
                WHEN expression ~ '[\w"]\(' THEN 'other'
            END AS source,
            -- The one that the default calls, or else the one that the column owns.
            coalesce(
                (SELECT min(refobjid) FROM tool.default_needs(attrelid, attnum)
                 WHERE refclassid = 'pg_class'::regclass AND refobjid <> attrelid),
                (SELECT min(objid) FROM tool.needing(attrelid)
                 JOIN pg_sequence ON (classid, objid, refobjsubid) = ('pg_class'::regclass, seqrelid, attnum)),
                0) AS sequence
        FROM candidate WHERE tool.can_see(attrelid)
    )
    SELECT attrelid::regclass, attnum, attname, atttypid::regtype, source,
        CASE WHEN source IN ('sequence', 'identity') THEN nullif(sequence, 0) END,
        -- A counter beside a primary key, such as a position in a list, is no key.
        source = 'snowflake' OR EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique AND attnum = ANY (indkey))
            OR source <> 'other' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary),
        attinhcount > 0
    FROM sourced
    -- A child counts only if it has a sequence of its own, or its parent generates nothing.
    WHERE source IS NOT NULL AND (attrelid, attname, sequence) NOT IN (
        SELECT inhrelid, attname, unnest(ARRAY[sequence, 0]) FROM sourced JOIN pg_inherits ON inhparent = attrelid
        WHERE source IS NOT NULL);
$$;
