//! Keeps a key from being read in another layout than its column's.
//!
//! A call with no layout means 'twitter'. It fails where it reads, is compared with or fills a column of another layout.
//! It also fails in a database whose snowflake columns all have other layouts, wherever its result goes. A layout that was
//! passed is obeyed, and at most warned of.

use super::calls::{self, Asked, Kind};
use super::column_layouts::{self, suit_twitter};
use super::defaults::{self, Layouts};
use super::nodes::{each_child, list_nodes, node_as, nth};
use super::origins::{Origins, Scope, inlined};
use crate::pg::catalog::{self, Column, column_name};
use crate::pg::catalog_rows::DEFAULTS_BY_TABLE;
use crate::pg::local::BackendLocal;
use crate::pg::names::OMITTED_LAYOUT;
use crate::pg::report::{raise, warn};
use crate::pg::rules;
use pgrx::pg_sys::{
    self, FuncExpr, List, Node, NodeTag, Oid, OpExpr, Query, TargetEntry, TimestampTz, Var,
};
use snowflake_id_core::{Error, Layout};
use std::cell::RefCell;

/// The start of a statement, and the columns that it has been warned of.
static WARNED: BackendLocal<RefCell<(TimestampTz, Vec<Column>)>> =
    BackendLocal::new(RefCell::new((0, Vec::new())));

/// One pass over a statement.
#[derive(Default)]
pub(super) struct Check {
    /// Then the database need not be searched for one.
    pub met_twitter_column: bool,
}

impl Check {
    /// # Safety
    /// `query` is live, and lies right within that of `outer`.
    pub unsafe fn query(&mut self, query: &Query, outer: Option<&Scope>) {
        let scope = Scope { query, outer, compared: None };
        // SAFETY: as the caller promised.
        unsafe {
            if let Some(table) = scope.entry(query.resultRelation) {
                let actions = list_nodes(query.mergeActionList)
                    .map(|it| (*it.cast::<pg_sys::MergeAction>()).targetList);
                let on_conflict = query.onConflict.as_ref().map(|it| it.onConflictSet);
                for target in actions
                    .chain(on_conflict)
                    .chain([query.targetList])
                    .flat_map(|it| list_nodes(it))
                {
                    // By its name, as the planner numbers the targets of an UPDATE anew.
                    let target = &*target.cast::<TargetEntry>();
                    if !target.resjunk && !target.resname.is_null() {
                        let column = (table.relid, pg_sys::get_attnum(table.relid, target.resname));
                        self.filling(column, &Origins::of(target.expr.cast(), &scope));
                    }
                }
            }
            each_child(std::ptr::from_ref(query).cast_mut().cast(), &mut |it| {
                self.node(it, &scope)
            });
        }
    }

    /// # Safety
    /// `node` is null or a part of the query of `scope`.
    pub unsafe fn node(&mut self, node: *mut Node, scope: &Scope) {
        use NodeTag::*;
        // SAFETY: each node is cast only to the struct of its tag.
        unsafe {
            match node.as_ref().map(|it| it.type_) {
                Some(T_Query) => return self.query(&*node.cast(), Some(scope)),
                Some(T_SubLink) => {
                    let link = &*node.cast::<pg_sys::SubLink>();
                    self.node(
                        link.testexpr,
                        &Scope { compared: node_as(link.subselect, T_Query), ..*scope },
                    );
                    return self.node(link.subselect, scope);
                }
                Some(T_FuncExpr) => {
                    let call = &*node.cast::<FuncExpr>();
                    if let Some(function) = catalog::function(call.funcid) {
                        if calls::kind_of(&function) == Some(Kind::Reads) {
                            let (key, asked) =
                                (calls::argument(call, 0), calls::asked_in(call, &function));
                            key.into_iter()
                                .flat_map(|it| Origins::of(it, scope).columns)
                                .for_each(|it| self.column(it, asked));
                        } else if let Some(body) = inlined(call, &function) {
                            return self.node(body, scope);
                        }
                    }
                }
                Some(T_OpExpr | T_DistinctExpr)
                    if (*node.cast::<OpExpr>()).opresulttype == pg_sys::BOOLOID =>
                {
                    self.sides((*node.cast::<OpExpr>()).args, scope);
                }
                Some(T_ScalarArrayOpExpr) => {
                    self.sides((*node.cast::<pg_sys::ScalarArrayOpExpr>()).args, scope)
                }
                Some(T_RowCompareExpr) => {
                    let rows = &*node.cast::<pg_sys::RowCompareExpr>();
                    for (left, right) in list_nodes(rows.largs).zip(list_nodes(rows.rargs)) {
                        self.comparison(left, right, scope);
                    }
                }
                _ => {}
            }
            each_child(node, &mut |it| self.node(it, scope));
        }
    }

    /// # Safety
    /// `sides` is a list of expressions in the query of `scope`.
    unsafe fn sides(&mut self, sides: *mut List, scope: &Scope) {
        // SAFETY: as the caller promised.
        unsafe {
            if let Some((left, right)) = nth(sides, 1).zip(nth(sides, 2)) {
                self.comparison(left, right, scope);
            }
        }
    }

    /// # Safety
    /// Both are expressions in the query of `scope`.
    unsafe fn comparison(&mut self, left: *mut Node, right: *mut Node, scope: &Scope) {
        // SAFETY: as the caller promised.
        let (left, right) = unsafe { (Origins::of(left, scope), Origins::of(right, scope)) };
        for (one, other) in [(&left, &right), (&right, &left)] {
            for &column in &one.columns {
                other.calls.iter().for_each(|&asked| self.column(column, asked));
            }
        }
    }

    fn filling(&mut self, column: Column, value: &Origins) {
        if value.calls.contains(&Asked::Omitted) {
            self.column(column, Asked::Omitted);
        }
        if value.backfills.contains(&Asked::Omitted) {
            self.column(column_to_be_replaced(column), Asked::Omitted);
        }
    }

    fn column(&mut self, column: Column, asked: Asked) {
        match asked {
            Asked::Omitted => {
                self.met_twitter_column |=
                    require_twitter(column, column_layouts::of_column(column))
            }
            Asked::Passed(layout) => warn_unless_own(column, layout),
            Asked::Unknown => {}
        }
    }
}

/// A backfill into a column with no layout and no default stands for its table's key: a 'twitter' one, if there is such.
fn column_to_be_replaced(filled: Column) -> Column {
    // SAFETY: the value is read as its column's type.
    let with_default =
        DEFAULTS_BY_TABLE.rows([filled.0], |row| Some((filled.0, unsafe { row.get(c"adnum") }?)));
    if with_default.contains(&filled) || !column_layouts::of_column(filled).is_empty() {
        return filled;
    }
    let keys = with_default
        .into_iter()
        .map(|it| (it, column_layouts::of_column(it)))
        .filter(|it| !it.1.is_empty());
    keys.max_by_key(|it| suit_twitter(&it.1)).map_or(filled, |it| it.0)
}

/// Returns whether the column has that layout, rather than none.
fn require_twitter(column: Column, layouts: Layouts) -> bool {
    let suits = suit_twitter(&layouts);
    if !suits && is_refused(&layouts) {
        raise(Error::LayoutOfColumn { column: column_name(column), wanted: in_words(&layouts) });
    }
    suits
}

pub(super) fn check_database() {
    if !rules::is_restoring() {
        let layouts = column_layouts::others_in_database();
        if is_refused(&layouts) {
            raise(Error::LayoutOfDatabase { wanted: in_words(&layouts) });
        }
    }
}

/// Until the extension has been updated, its users have not been told what will fail.
fn is_refused(others: &Layouts) -> bool {
    !others.is_empty()
        && !rules::is_restoring()
        && catalog::extension_schema()
            .and_then(|it| catalog::find_function(it, OMITTED_LAYOUT, &[]))
            .is_some()
}

fn in_words(layouts: &Layouts) -> String {
    let name =
        |it: &Option<Layout>| it.map_or("the layout of its default".into(), |it| format!("'{it}'"));
    let names: std::collections::BTreeSet<_> = layouts.iter().map(name).collect();
    Vec::from_iter(names).join(" or ")
}

fn warn_unless_own(column: Column, asked: Layout) {
    let layouts = column_layouts::of_column(column);
    let Some(&Some(issued)) = layouts
        .first()
        .filter(|_| layouts.iter().all(|it| it.is_some_and(|it| !it.packs_like(&asked))))
    else {
        return;
    };
    // SAFETY: it only reads a variable of this process.
    let start = unsafe { pg_sys::GetCurrentStatementStartTimestamp() };
    let (since, mut warned) = WARNED.take();
    warned.retain(|_| since == start);
    let is_new = !warned.contains(&column);
    warned.extend(is_new.then_some(column));
    WARNED.replace((start, warned));
    if is_new {
        warn(
            format!(
                "{} is read in layout {asked}, but its default has layout {issued}",
                column_name(column)
            ),
            format!("Its times will be wrong. Pass '{issued}' as the last argument."),
        );
    }
}

/// Checks a table's generated columns when it gets a default or such a column. Their values are worked out with no
/// query, and so with nothing that would tell us their table.
pub(super) fn check_generated_columns(table: Oid) {
    /// # Safety
    /// `node` is an expression over the columns of `table`.
    unsafe fn check(node: *mut Node, table: Oid) {
        // SAFETY: as the caller promised.
        unsafe {
            if let Some(call) = node_as::<FuncExpr>(node, NodeTag::T_FuncExpr)
                && let Some(function) = catalog::function(call.funcid)
            {
                if let Some(body) = inlined(call, &function) {
                    return check(body, table);
                }
                if calls::kind_of(&function) == Some(Kind::Reads)
                    && calls::asked_in(call, &function) == Asked::Omitted
                    && let Some(key) = calls::argument(call, 0).and_then(|it| {
                        node_as::<Var>(pg_sys::strip_implicit_coercions(it), NodeTag::T_Var)
                    })
                {
                    require_twitter(
                        (table, key.varattno),
                        column_layouts::of_new_column((table, key.varattno)),
                    );
                }
            }
            each_child(node, &mut |it| check(it, table));
        }
    }
    // SAFETY: each value is read as its column's type, and a default belongs to a column that exists.
    unsafe {
        let expressions = DEFAULTS_BY_TABLE.rows([table], |row| {
            (pg_sys::get_attgenerated(table, row.get(c"adnum")?) != 0)
                .then(|| Some(defaults::parsed(row.get(c"adbin")?)))?
        });
        expressions.into_iter().for_each(|it| check(it, table));
    }
}
