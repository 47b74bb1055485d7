//! Derives a range of keys from a filter on their time.
//!
//! Beside `snowflake_time(id) >= x`, the planner is given `id >= bound(x)`, which it can use for an
//! index and for pruning. No result changes, for two reasons. The filter stays. And the new clause
//! follows from it and joins the same list of ANDs, so that list is true for the same rows, whether
//! it is a WHERE or the ON of an outer join. Nothing under an OR or a NOT is touched.
//!
//! Both clauses select the same rows, so the filter is left out of the row estimate.

use super::nodes::{call_of, column_of, constant, list_nodes, node_as};
use crate::pg::catalog::{self, c_function};
use crate::pg::local::BackendLocal;
use crate::pg::names::{INSTANT, KEY_BOUND, TIME, ULID_TIME};
use pgrx::pg_sys::{
    self, FromExpr, FuncExpr, JoinExpr, List, Node, NodeTag, Oid, OpExpr, PlannerInfo, RelOptInfo,
    RestrictInfo,
};
use snowflake_id_core::time_range::Comparison;
use std::cell::Cell;
use std::ptr::null_mut;

/// The btree family of date, timestamp and timestamptz.
const DATETIME_OPS: Oid = Oid::from_u32(434);
/// Marks a filter that has its range. It stands in `location`, where any negative number means
/// "unknown": that is copied to each partition's clause, and ignored when clauses are compared.
const HAS_RANGE: i32 = -0x5f1d;

/// The planner run that last derived a range. It is only ever compared.
static LAST_RUN: BackendLocal<Cell<*mut pg_sys::PlannerGlobal>> =
    BackendLocal::new(Cell::new(null_mut()));

/// `decoder(key, ...) <comparison> time`
struct Filter<'a> {
    decoder: &'a FuncExpr,
    comparison: Comparison,
    time: *mut Node,
    time_type: Oid,
}

/// Calls `visit` with each list of ANDs in the query's FROM and WHERE.
///
/// # Safety
/// `node` is null or part of a join tree whose expressions have been preprocessed.
pub(super) unsafe fn each_clause_list(node: *mut Node, visit: &mut impl FnMut(&mut *mut List)) {
    // SAFETY: each node is cast only to the struct of its tag.
    unsafe {
        pg_sys::check_stack_depth();
        let clauses = if let Some(from) = node_as::<FromExpr>(node, NodeTag::T_FromExpr) {
            list_nodes(from.fromlist).for_each(|it| each_clause_list(it, visit));
            &mut (*node.cast::<FromExpr>()).quals
        } else if let Some(join) = node_as::<JoinExpr>(node, NodeTag::T_JoinExpr) {
            each_clause_list(join.larg, visit);
            each_clause_list(join.rarg, visit);
            if join.jointype == pg_sys::JoinType::JOIN_FULL {
                return;
            }
            &mut (*node.cast::<JoinExpr>()).quals
        } else {
            return;
        };
        if node_as::<List>(*clauses, NodeTag::T_List).is_some() {
            visit(&mut *std::ptr::from_mut(clauses).cast());
        }
    }
}

/// # Safety
/// The planner is building `table`, and has not yet handed out `clauses`.
pub(super) unsafe fn derive(root: *mut PlannerInfo, table: &RelOptInfo, clauses: &mut *mut List) {
    // SAFETY: as the caller promised. The list is replaced, not changed, while it is read.
    unsafe {
        for clause in list_nodes(*clauses) {
            if let Some(filter) = filter_on(table, clause)
                && let Some(bounds) = bounds_for(root, &filter)
            {
                (*clause.cast::<OpExpr>()).location = HAS_RANGE;
                // In front, so that estimating them calls `leave_filters_out` in time.
                *clauses = pg_sys::list_concat(bounds, *clauses);
                LAST_RUN.set((*root).glob);
            }
        }
    }
}

/// The same for a branch of a UNION ALL, which gets its parent's clauses once it has been built. Besides those, it gets
/// only the clauses that its own entry has for row security, so the range goes there.
///
/// # Safety
/// The planner is building `branch`, which has a parent.
pub(super) unsafe fn derive_for_branch(root: &mut PlannerInfo, branch: &RelOptInfo) -> Option<()> {
    // SAFETY: as the caller promised. The three arrays have a place for every table.
    unsafe {
        let mut link = *root
            .append_rel_array
            .as_ref()
            .map(|_| root.append_rel_array.add(branch.relid as usize))?;
        let parent = (*root.simple_rel_array.add(link.as_ref()?.parent_relid as usize)).as_ref()?;
        (parent.rtekind == pg_sys::RTEKind::RTE_SUBQUERY).then_some(())?;
        let mut range = null_mut();
        for info in list_nodes(parent.baserestrictinfo) {
            let clause = pg_sys::adjust_appendrel_attrs(
                root,
                (*info.cast::<RestrictInfo>()).clause.cast(),
                1,
                &mut link,
            );
            if let Some(bounds) = filter_on(branch, clause).and_then(|it| bounds_for(root, &it)) {
                range = pg_sys::list_concat(range, bounds);
            }
        }
        let entry = &mut **root.simple_rte_array.add(branch.relid as usize);
        entry.securityQuals =
            pg_sys::lappend(entry.securityQuals, range.as_mut().map(std::ptr::from_mut)?.cast());
        root.qual_security_level =
            root.qual_security_level.max((*entry.securityQuals).length as pg_sys::Index);
        Some(())
    }
}

/// # Safety
/// `clause` is a preprocessed expression.
unsafe fn filter_on<'a>(table: &RelOptInfo, clause: *mut Node) -> Option<Filter<'a>> {
    // SAFETY: as the caller promised.
    unsafe {
        let operation = node_as::<OpExpr>(clause, NodeTag::T_OpExpr)?;
        let mut sides = list_nodes(operation.args);
        let (left, right) = (sides.next()?, sides.next()?);
        let decoder_in = |side| {
            let call = node_as::<FuncExpr>(side, NodeTag::T_FuncExpr)?;
            let key = &*column_of(list_nodes(call.args).next()?)?;
            let fits = call.funcresulttype == pg_sys::TIMESTAMPTZOID;
            (fits && key.varno as pg_sys::Index == table.relid).then_some(call)
        };
        let (decoder, time) = match decoder_in(left) {
            Some(decoder) => (decoder, right),
            None => (decoder_in(right)?, left),
        };
        let strategy = pg_sys::get_op_opfamily_strategy(operation.opno, DATETIME_OPS);
        let mut comparison = Comparison::from_strategy(strategy)?;
        let (mut left_type, mut time_type) = (Oid::INVALID, Oid::INVALID);
        pg_sys::op_input_types(operation.opno, &mut left_type, &mut time_type);
        if time == left {
            (comparison, time_type) = (comparison.mirrored(), left_type);
        }
        let is_same_for_all_rows = !pg_sys::contain_var_clause(time)
            && !pg_sys::contain_volatile_functions(time)
            && !pg_sys::contain_subplans(time);
        // Such an index has statistics of its own, and needs no help.
        let has_own_index = list_nodes(table.indexlist).any(|index| {
            let expressions = (*index.cast::<pg_sys::IndexOptInfo>()).indexprs;
            pg_sys::list_member(expressions, std::ptr::from_ref(decoder).cast())
        });
        (operation.location != HAS_RANGE && is_same_for_all_rows && !has_own_index)
            .then_some(Filter { decoder, comparison, time, time_type })
    }
}

/// One clause for each end that the filter limits.
///
/// # Safety
/// `filter` comes from `filter_on`.
unsafe fn bounds_for(root: *mut PlannerInfo, filter: &Filter) -> Option<*mut List> {
    // SAFETY: every node is new or a copy, and each call has the arguments of its declaration.
    unsafe {
        let decoder = c_function(filter.decoder.funcid)?;
        let mut arguments = list_nodes(filter.decoder.args);
        let (key, layout) = (arguments.next()?, arguments.next());
        let is_constant = |it| node_as::<pg_sys::Const>(it, NodeTag::T_Const).is_some();
        if !decoder.name.is_any_of(&[TIME, ULID_TIME]) || !layout.is_none_or(is_constant) {
            return None;
        }
        let (&key_type, layout_type) = decoder.argument_types.split_first()?;
        let call = |name, types: &[Oid], result, arguments: &[*mut Node]| {
            let function = catalog::find_c_function(decoder.schema, name, types)?;
            // Another extension's decoder of the same name may take another type of key.
            (pg_sys::get_func_rettype(function) == result).then_some(())?;
            if !catalog::may_execute(pg_sys::ACL_ID_PUBLIC.into(), function) {
                (*(*root).glob).dependsOnRole = true;
                catalog::may_execute(pg_sys::GetUserId(), function).then_some(())?;
            }
            Some(call_of(function, result, arguments))
        };

        let instant = match filter.time_type {
            pg_sys::TIMESTAMPTZOID => filter.time,
            local => call(INSTANT, &[local], pg_sys::TIMESTAMPTZOID, &[filter.time])?,
        };
        let order = pg_sys::lookup_type_cache(key_type, pg_sys::TYPECACHE_BTREE_OPFAMILY as i32);
        let bound_types = [&[pg_sys::TIMESTAMPTZOID, pg_sys::INT4OID], layout_type].concat();
        let mut clauses = null_mut();
        for end in filter.comparison.ends() {
            let arguments =
                [&[instant, constant(pg_sys::INT4OID, end as i32)], layout.as_slice()].concat();
            let bound = call(KEY_BOUND, &bound_types, key_type, &arguments)?;
            let on_keys = end.inclusive() as i16;
            let clause = pg_sys::make_opclause(
                pg_sys::get_opfamily_member((*order).btree_opf, key_type, key_type, on_keys),
                pg_sys::BOOLOID,
                false,
                pg_sys::copyObjectImpl(key.cast()).cast(),
                bound.cast(),
                Oid::INVALID,
                Oid::INVALID,
            );
            let clause = pg_sys::eval_const_expressions(root, clause.cast());
            clauses = pg_sys::lappend(clauses, clause.cast());
        }
        Some(clauses)
    }
}

/// Records that the filters which have their range remove no further row. PostgreSQL has no hook
/// between making a table's clauses and estimating them, so this runs when it looks up the
/// statistics for the first of them, which is ours.
///
/// # Safety
/// The planner is estimating a clause on `entry`.
pub(super) unsafe fn leave_filters_out(root: &PlannerInfo, entry: *mut pg_sys::RangeTblEntry) {
    if root.glob != LAST_RUN.get() || root.simple_rte_array.is_null() {
        return;
    }
    // SAFETY: the two arrays have that length, and a table's clauses are RestrictInfos.
    unsafe {
        let place = (1..root.simple_rel_array_size as usize)
            .find(|&it| *root.simple_rte_array.add(it) == entry);
        let Some(table) = place.and_then(|it| (*root.simple_rel_array.add(it)).as_ref()) else {
            return;
        };
        for info in list_nodes(table.baserestrictinfo).map(|it| &mut *it.cast::<RestrictInfo>()) {
            let clause = node_as::<OpExpr>(info.clause.cast(), NodeTag::T_OpExpr);
            if clause.is_some_and(|it| it.location == HAS_RANGE) {
                info.norm_selec = 1.0;
            }
        }
    }
}
