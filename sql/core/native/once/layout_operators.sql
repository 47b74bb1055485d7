-- Equal layouts have the same 16 bytes, so uuid's functions compare and hash them.
CREATE OR REPLACE FUNCTION api.snowflake_layout_eq(api.snowflake_layout, api.snowflake_layout)
    RETURNS boolean LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_eq';
COMMENT ON FUNCTION api.snowflake_layout_eq(api.snowflake_layout, api.snowflake_layout)
    IS 'implementation of =';

CREATE OR REPLACE FUNCTION api.snowflake_layout_ne(api.snowflake_layout, api.snowflake_layout)
    RETURNS boolean LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_ne';
COMMENT ON FUNCTION api.snowflake_layout_ne(api.snowflake_layout, api.snowflake_layout)
    IS 'implementation of <>';

CREATE OR REPLACE FUNCTION api.snowflake_layout_hash(api.snowflake_layout)
    RETURNS integer LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'uuid_hash';
COMMENT ON FUNCTION api.snowflake_layout_hash(api.snowflake_layout) IS 'hash';

CREATE OPERATOR @extschema@.= (
    LEFTARG = api.snowflake_layout, RIGHTARG = api.snowflake_layout,
    FUNCTION = api.snowflake_layout_eq, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES,
    COMMUTATOR = OPERATOR(@extschema@.=), NEGATOR = OPERATOR(@extschema@.<>)
);
COMMENT ON OPERATOR @extschema@.= (api.snowflake_layout, api.snowflake_layout) IS 'equal';

CREATE OPERATOR @extschema@.<> (
    LEFTARG = api.snowflake_layout, RIGHTARG = api.snowflake_layout,
    FUNCTION = api.snowflake_layout_ne, RESTRICT = neqsel, JOIN = neqjoinsel,
    COMMUTATOR = OPERATOR(@extschema@.<>), NEGATOR = OPERATOR(@extschema@.=)
);
COMMENT ON OPERATOR @extschema@.<> (api.snowflake_layout, api.snowflake_layout) IS 'not equal';

CREATE OPERATOR CLASS api.snowflake_layout_ops DEFAULT FOR TYPE api.snowflake_layout USING hash AS
    OPERATOR 1 @extschema@.=,
    FUNCTION 1 api.snowflake_layout_hash(api.snowflake_layout);
COMMENT ON OPERATOR CLASS api.snowflake_layout_ops USING hash IS 'equality of layouts';
COMMENT ON OPERATOR FAMILY api.snowflake_layout_ops USING hash IS 'equality of layouts';
