-- Comparing, indexing and aggregating ULIDs.

CREATE OR REPLACE FUNCTION api.ulid_eq(api.ulid, api.ulid) RETURNS boolean
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_eq';
COMMENT ON FUNCTION api.ulid_eq(api.ulid, api.ulid) IS 'implementation of =';
CREATE OPERATOR @extschema@.= (
    LEFTARG = api.ulid, RIGHTARG = api.ulid, FUNCTION = api.ulid_eq,
    COMMUTATOR = OPERATOR(@extschema@.=), NEGATOR = OPERATOR(@extschema@.<>),
    RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);
COMMENT ON OPERATOR @extschema@.= (api.ulid, api.ulid) IS 'equal';

CREATE OR REPLACE FUNCTION api.ulid_ne(api.ulid, api.ulid) RETURNS boolean
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_ne';
COMMENT ON FUNCTION api.ulid_ne(api.ulid, api.ulid) IS 'implementation of <>';
CREATE OPERATOR @extschema@.<> (
    LEFTARG = api.ulid, RIGHTARG = api.ulid, FUNCTION = api.ulid_ne,
    COMMUTATOR = OPERATOR(@extschema@.<>), NEGATOR = OPERATOR(@extschema@.=),
    RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR @extschema@.<> (api.ulid, api.ulid) IS 'not equal';

CREATE OR REPLACE FUNCTION api.ulid_lt(api.ulid, api.ulid) RETURNS boolean
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_lt';
COMMENT ON FUNCTION api.ulid_lt(api.ulid, api.ulid) IS 'implementation of <';
CREATE OPERATOR @extschema@.< (
    LEFTARG = api.ulid, RIGHTARG = api.ulid, FUNCTION = api.ulid_lt,
    COMMUTATOR = OPERATOR(@extschema@.>), NEGATOR = OPERATOR(@extschema@.>=),
    RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR @extschema@.< (api.ulid, api.ulid) IS 'less than';

CREATE OR REPLACE FUNCTION api.ulid_le(api.ulid, api.ulid) RETURNS boolean
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_le';
COMMENT ON FUNCTION api.ulid_le(api.ulid, api.ulid) IS 'implementation of <=';
CREATE OPERATOR @extschema@.<= (
    LEFTARG = api.ulid, RIGHTARG = api.ulid, FUNCTION = api.ulid_le,
    COMMUTATOR = OPERATOR(@extschema@.>=), NEGATOR = OPERATOR(@extschema@.>),
    RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR @extschema@.<= (api.ulid, api.ulid) IS 'less than or equal';

CREATE OR REPLACE FUNCTION api.ulid_gt(api.ulid, api.ulid) RETURNS boolean
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_gt';
COMMENT ON FUNCTION api.ulid_gt(api.ulid, api.ulid) IS 'implementation of >';
CREATE OPERATOR @extschema@.> (
    LEFTARG = api.ulid, RIGHTARG = api.ulid, FUNCTION = api.ulid_gt,
    COMMUTATOR = OPERATOR(@extschema@.<), NEGATOR = OPERATOR(@extschema@.<=),
    RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR @extschema@.> (api.ulid, api.ulid) IS 'greater than';

CREATE OR REPLACE FUNCTION api.ulid_ge(api.ulid, api.ulid) RETURNS boolean
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_ge';
COMMENT ON FUNCTION api.ulid_ge(api.ulid, api.ulid) IS 'implementation of >=';
CREATE OPERATOR @extschema@.>= (
    LEFTARG = api.ulid, RIGHTARG = api.ulid, FUNCTION = api.ulid_ge,
    COMMUTATOR = OPERATOR(@extschema@.<=), NEGATOR = OPERATOR(@extschema@.<),
    RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR @extschema@.>= (api.ulid, api.ulid) IS 'greater than or equal';

CREATE OR REPLACE FUNCTION api.ulid_cmp(api.ulid, api.ulid) RETURNS integer
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF AS 'uuid_cmp';
COMMENT ON FUNCTION api.ulid_cmp(api.ulid, api.ulid) IS 'less-equal-greater';

CREATE OR REPLACE FUNCTION api.ulid_sortsupport(internal) RETURNS void
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'uuid_sortsupport';
COMMENT ON FUNCTION api.ulid_sortsupport(internal) IS 'sort support';

CREATE OR REPLACE FUNCTION api.ulid_hash(api.ulid) RETURNS integer
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'uuid_hash';
COMMENT ON FUNCTION api.ulid_hash(api.ulid) IS 'hash';

CREATE OR REPLACE FUNCTION api.ulid_hash_extended(api.ulid, bigint) RETURNS bigint
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'uuid_hash_extended';
COMMENT ON FUNCTION api.ulid_hash_extended(api.ulid, bigint) IS 'seeded hash';

CREATE OPERATOR CLASS api.ulid_ops DEFAULT FOR TYPE api.ulid USING btree AS
    OPERATOR 1 @extschema@.<,
    OPERATOR 2 @extschema@.<=,
    OPERATOR 3 @extschema@.=,
    OPERATOR 4 @extschema@.>=,
    OPERATOR 5 @extschema@.>,
    FUNCTION 1 api.ulid_cmp(api.ulid, api.ulid),
    FUNCTION 2 api.ulid_sortsupport(internal),
    FUNCTION 4 btequalimage(oid);
COMMENT ON OPERATOR CLASS api.ulid_ops USING btree IS 'order of ULIDs';
COMMENT ON OPERATOR FAMILY api.ulid_ops USING btree IS 'order of ULIDs';

CREATE OPERATOR CLASS api.ulid_ops DEFAULT FOR TYPE api.ulid USING hash AS
    OPERATOR 1 @extschema@.=,
    FUNCTION 1 api.ulid_hash(api.ulid),
    FUNCTION 2 api.ulid_hash_extended(api.ulid, bigint);
COMMENT ON OPERATOR CLASS api.ulid_ops USING hash IS 'equality of ULIDs';
COMMENT ON OPERATOR FAMILY api.ulid_ops USING hash IS 'equality of ULIDs';

CREATE OPERATOR CLASS api.ulid_minmax_ops DEFAULT FOR TYPE api.ulid USING brin AS
    OPERATOR 1 @extschema@.<,
    OPERATOR 2 @extschema@.<=,
    OPERATOR 3 @extschema@.=,
    OPERATOR 4 @extschema@.>=,
    OPERATOR 5 @extschema@.>,
    FUNCTION 1 brin_minmax_opcinfo(internal),
    FUNCTION 2 brin_minmax_add_value(internal, internal, internal, internal),
    FUNCTION 3 brin_minmax_consistent(internal, internal, internal),
    FUNCTION 4 brin_minmax_union(internal, internal, internal);
COMMENT ON OPERATOR CLASS api.ulid_minmax_ops USING brin IS 'ranges of ULIDs';
COMMENT ON OPERATOR FAMILY api.ulid_minmax_ops USING brin IS 'ranges of ULIDs';

CREATE OR REPLACE FUNCTION api.ulid_smaller(api.ulid, api.ulid) RETURNS api.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_smaller_wrapper';
COMMENT ON FUNCTION api.ulid_smaller(api.ulid, api.ulid) IS 'the smaller of two';
CREATE AGGREGATE api.min(api.ulid) (
    SFUNC = api.ulid_smaller, COMBINEFUNC = api.ulid_smaller, STYPE = api.ulid,
    SORTOP = OPERATOR(@extschema@.<), PARALLEL = SAFE
);
COMMENT ON AGGREGATE api.min(api.ulid) IS 'the lowest ULID';

CREATE OR REPLACE FUNCTION api.ulid_larger(api.ulid, api.ulid) RETURNS api.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_larger_wrapper';
COMMENT ON FUNCTION api.ulid_larger(api.ulid, api.ulid) IS 'the larger of two';
CREATE AGGREGATE api.max(api.ulid) (
    SFUNC = api.ulid_larger, COMBINEFUNC = api.ulid_larger, STYPE = api.ulid,
    SORTOP = OPERATOR(@extschema@.>), PARALLEL = SAFE
);
COMMENT ON AGGREGATE api.max(api.ulid) IS 'the highest ULID';
