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
