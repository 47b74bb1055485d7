//! Where a value in a query comes from: which columns of tables, and which calls that make a key.
//!
//! It reads a query as the parser left it, or as the planner has it at any later stage.

use super::calls::{self, Asked, Kind};
use super::nodes::{each_child, list_nodes, node_as, nth};
use crate::pg::catalog::{self, Column, Function};
use crate::pg::local::BackendLocal;
use pgrx::pg_sys::{
    self, CommonTableExpr, FuncExpr, Node, NodeTag, Oid, Query, RTEKind, RangeTblEntry, SubLink,
    TargetEntry, Var,
};
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null_mut;

/// Views upon views can name the same column a great many times.
const MOST_STEPS: usize = 2000;

/// The queries around a node, innermost first. A Var names its table by a place in one of them.
pub(super) struct Scope<'a> {
    pub query: &'a Query,
    pub outer: Option<&'a Scope<'a>>,
    /// The subquery whose rows the node compares with, as in IN.
    pub compared: Option<&'a Query>,
}

impl Scope<'_> {
    fn up(&self, levels: u32) -> Option<&Self> {
        (0..levels).try_fold(self, |it, _| it.outer)
    }

    /// # Safety
    /// The query is live.
    pub unsafe fn entry(&self, place: i32) -> Option<&RangeTblEntry> {
        // SAFETY: a range table is a list of nodes.
        unsafe { node_as(nth(self.query.rtable, place)?, NodeTag::T_RangeTblEntry) }
    }
}

#[derive(Default)]
pub(super) struct Origins {
    pub columns: Vec<Column>,
    pub calls: Vec<Asked>,
    pub backfills: Vec<Asked>,
    steps: usize,
}

impl Origins {
    /// # Safety
    /// `value` is an expression in the query of `scope`.
    pub unsafe fn of(value: *mut Node, scope: &Scope) -> Self {
        let mut origins = Self::default();
        // SAFETY: as the caller promised.
        unsafe { origins.follow(value, scope) };
        origins
    }

    /// # Safety
    /// As above, or `value` is null or a list of such.
    unsafe fn follow(&mut self, value: *mut Node, scope: &Scope) -> Option<()> {
        use NodeTag::*;
        self.steps += 1;
        (self.steps < MOST_STEPS).then_some(())?;
        // SAFETY: each node is cast only to the struct of its tag.
        unsafe {
            pg_sys::check_stack_depth();
            match value.as_ref()?.type_ {
                T_Var => self.follow_column(&*value.cast(), scope)?,
                T_SubLink => self.follow_output(
                    node_as((*value.cast::<SubLink>()).subselect, T_Query)?,
                    1,
                    scope,
                )?,
                T_Param => {
                    let parameter = &*value.cast::<pg_sys::Param>();
                    (parameter.paramkind == pg_sys::ParamKind::PARAM_SUBLINK).then_some(())?;
                    self.follow_output(scope.compared?, parameter.paramid.try_into().ok()?, scope)?;
                }
                T_FuncExpr => {
                    let call = &*value.cast::<FuncExpr>();
                    let Some(function) = catalog::function(call.funcid) else {
                        // A cast, or unnest(), hands its argument on.
                        return match call.funcformat != pg_sys::CoercionForm::COERCE_EXPLICIT_CALL
                            || call.funcid == pg_sys::F_UNNEST_ANYARRAY.into()
                        {
                            true => self.follow(nth(call.args, 1)?, scope),
                            false => self.follow_arithmetic(call.args, scope),
                        };
                    };
                    match calls::kind_of(&function) {
                        Some(Kind::Reads) => {}
                        Some(_) => self.calls.push(calls::asked_in(call, &function)),
                        None if calls::is_backfill(&function) => {
                            self.backfills.push(calls::asked_in(call, &function))
                        }
                        None => self.follow(inlined(call, &function)?, scope)?,
                    }
                }
                T_OpExpr => {
                    self.follow_arithmetic((*value.cast::<pg_sys::OpExpr>()).args, scope)?
                }
                T_Aggref => {
                    let aggregate = &*value.cast::<pg_sys::Aggref>();
                    (aggregate.aggfnoid != Oid::from(pg_sys::F_COUNT_ANY)).then_some(())?;
                    self.follow(nth(aggregate.args, 1)?, scope)?;
                }
                T_WindowFunc => {
                    self.follow(nth((*value.cast::<pg_sys::WindowFunc>()).args, 1)?, scope)?
                }
                T_CaseExpr => {
                    let case = &*value.cast::<pg_sys::CaseExpr>();
                    for arm in list_nodes(case.args) {
                        self.follow((*arm.cast::<pg_sys::CaseWhen>()).result.cast(), scope);
                    }
                    self.follow(case.defresult.cast(), scope)?;
                }
                T_List | T_TargetEntry | T_RelabelType | T_CoerceToDomain | T_CoerceViaIO
                | T_CoalesceExpr | T_MinMaxExpr | T_NullIfExpr | T_ArrayExpr | T_PlaceHolderVar
                | T_RangeTblFunction => {
                    each_child(value, &mut |it| _ = self.follow(it, scope));
                }
                _ => {}
            }
        }
        Some(())
    }

    /// A bound plus one is still a bound, but a column that is worked on may be on its way to another layout.
    ///
    /// # Safety
    /// As above.
    unsafe fn follow_arithmetic(
        &mut self,
        operands: *mut pg_sys::List,
        scope: &Scope,
    ) -> Option<()> {
        let columns = self.columns.len();
        // SAFETY: as the caller promised.
        unsafe { self.follow(operands.cast(), scope) };
        self.columns.truncate(columns);
        Some(())
    }

    /// # Safety
    /// As above.
    unsafe fn follow_column(&mut self, column: &Var, scope: &Scope) -> Option<()> {
        let (scope, number) =
            (scope.up(column.varlevelsup)?, Some(column.varattno).filter(|&it| it > 0)?);
        // SAFETY: each field is read only for its kind of entry. The planner leaves null in those that it has merged away.
        unsafe {
            let entry = scope.entry(column.varno)?;
            match entry.rtekind {
                RTEKind::RTE_RELATION => self.columns.push((entry.relid, number)),
                RTEKind::RTE_SUBQUERY => {
                    self.follow_output(entry.subquery.as_ref()?, number, scope)?
                }
                RTEKind::RTE_JOIN => self.follow(nth(entry.joinaliasvars, number)?, scope)?,
                RTEKind::RTE_FUNCTION if nth(entry.functions, 2).is_none() => {
                    self.follow(nth(entry.functions, number)?, scope)?
                }
                RTEKind::RTE_VALUES => {
                    self.follow(nth(nth(entry.values_lists, 1)?.cast(), number)?, scope)?
                }
                RTEKind::RTE_CTE if !entry.self_reference => {
                    let home = scope.up(entry.ctelevelsup)?;
                    let mut all =
                        list_nodes(home.query.cteList).map(|it| &*it.cast::<CommonTableExpr>());
                    let named =
                        all.find(|it| CStr::from_ptr(it.ctename) == CStr::from_ptr(entry.ctename))?;
                    self.follow_output(node_as(named.ctequery, NodeTag::T_Query)?, number, home)?;
                }
                #[cfg(not(any(feature = "pg15", feature = "pg16", feature = "pg17")))]
                RTEKind::RTE_GROUP => self.follow(nth(entry.groupexprs, number)?, scope)?,
                _ => {}
            }
        }
        Some(())
    }

    /// # Safety
    /// `query` lies right within that of `outer`.
    unsafe fn follow_output(&mut self, query: &Query, number: i16, outer: &Scope) -> Option<()> {
        let scope = Scope { query, outer: Some(outer), compared: None };
        // SAFETY: as the caller promised.
        unsafe {
            if !query.setOperations.is_null() {
                for branch in list_nodes(query.rtable)
                    .filter_map(|it| (*it.cast::<RangeTblEntry>()).subquery.as_ref())
                {
                    self.follow_output(branch, number, &scope);
                }
                return Some(());
            }
            let outputs = if query.commandType == pg_sys::CmdType::CMD_SELECT {
                query.targetList
            } else {
                query.returningList
            };
            let output: &TargetEntry = pg_sys::get_tle_by_resno(outputs, number).as_ref()?;
            self.follow(output.expr.cast(), &scope)
        }
    }
}

static INLINING: BackendLocal<Cell<bool>> = BackendLocal::new(Cell::new(false));

/// Whether `inlined` is at work, for which a layout that was left out stays so.
pub(super) fn is_inlining() -> bool {
    INLINING.get()
}

/// What the planner will put in the place of a call of a user's SQL function, if anything.
///
/// # Safety
/// `call` is a live call of `function`.
pub(super) unsafe fn inlined(call: &FuncExpr, function: &Function) -> Option<*mut Node> {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            INLINING.set(self.0);
        }
    }
    // SAFETY: with no planner run, PostgreSQL looks up none of the columns among the arguments.
    unsafe {
        let would_run = function.is_immutable
            && list_nodes(call.args).all(|it| pgrx::is_a(it, NodeTag::T_Const));
        (function.is_sql && !call.funcretset && !would_run).then_some(())?;
        let _restore = Restore(INLINING.replace(true));
        let body =
            pg_sys::eval_const_expressions(null_mut(), std::ptr::from_ref(call).cast_mut().cast());
        node_as::<FuncExpr>(body, NodeTag::T_FuncExpr)
            .is_none_or(|it| it.funcid != call.funcid)
            .then_some(body)
    }
}
