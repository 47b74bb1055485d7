//! The layouts of a column's keys, and of all the database's. It takes no lock on a user's table.

use super::calls::{self, Kind};
use super::defaults::{self, Layouts};
use crate::pg::catalog::{self, Column};
use crate::pg::catalog_rows::*;
use crate::pg::local::BackendLocal;
use crate::pg::versions::CacheId;
use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, Oid};
use snowflake_id_core::layout::TWITTER;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// What this session has found. All of it is forgotten once any table that was read for it changes, or any function.
#[derive(Default)]
struct Known {
    columns: BTreeMap<(u32, i16), Layouts>,
    tables_read: BTreeSet<u32>,
    has_twitter_column: bool,
    /// This depends on every table.
    has_no_column: bool,
    /// Tells a search that something has changed meanwhile.
    times_forgotten: u64,
}

static KNOWN: BackendLocal<RefCell<Option<Known>>> = BackendLocal::new(RefCell::new(None));

/// `work` must not call PostgreSQL, which could come back here.
fn with_known<T>(work: impl FnOnce(&mut Known) -> T) -> T {
    if KNOWN.borrow().is_none() {
        // SAFETY: this happens once in a process, and the callbacks touch only `KNOWN`.
        unsafe {
            pg_sys::CacheRegisterRelcacheCallback(Some(on_table_change), Datum::null());
            pg_sys::CacheRegisterSyscacheCallback(
                pg_sys::SysCacheIdentifier::PROCOID as CacheId,
                Some(on_function_change),
                Datum::null(),
            );
        }
    }
    work(KNOWN.borrow_mut().get_or_insert_default())
}

fn forget() {
    if let Some(known) = KNOWN.borrow_mut().as_mut() {
        *known = Known { times_forgotten: known.times_forgotten + 1, ..Known::default() };
    }
}

#[pg_guard]
extern "C-unwind" fn on_table_change(_context: Datum, table: Oid) {
    if table == Oid::INVALID
        || with_known(|it| it.has_no_column || it.tables_read.contains(&table.to_u32()))
    {
        forget();
    }
}

#[pg_guard]
extern "C-unwind" fn on_function_change(_context: Datum, _cache: CacheId, _hash: u32) {
    forget();
}

/// Whether an ID that has no layout passed may be read or issued beside keys of these.
pub(super) fn suit_twitter(layouts: &Layouts) -> bool {
    layouts.iter().flatten().any(|it| it.packs_like(&TWITTER))
}

/// Those of a column's default. If it has none, those of the columns that it references or inherits from.
pub(super) fn of_column(column: Column) -> Layouts {
    let place = (column.0.to_u32(), column.1);
    let (known, before) = with_known(|it| (it.columns.get(&place).cloned(), it.times_forgotten));
    known.unwrap_or_else(|| {
        let mut search = Search::default();
        let layouts = search.sources_of(column);
        with_known(|it| {
            if it.times_forgotten == before && !search.met_domain {
                it.columns.insert(place, layouts.clone());
            }
        });
        layouts
    })
}

/// The same, for a column that the running command may have changed.
pub(super) fn of_new_column(column: Column) -> Layouts {
    Search::default().sources_of(column)
}

#[derive(Default)]
struct Search {
    seen: Vec<Column>,
    /// Nothing tells us when the default of a domain changes.
    met_domain: bool,
}

impl Search {
    fn sources_of(&mut self, column: Column) -> Layouts {
        if self.seen.contains(&column) {
            return Layouts::new();
        }
        self.seen.push(column);
        with_known(|it| it.tables_read.insert(column.0.to_u32()));
        // SAFETY: it only raises an error if the stack is nearly full.
        unsafe { pg_sys::check_stack_depth() };
        let own = self.own_layouts(column);
        if !own.is_empty() {
            return own;
        }
        columns_behind(column).into_iter().flat_map(|it| self.sources_of(it)).collect()
    }

    fn own_layouts(&mut self, (table, number): Column) -> Layouts {
        // SAFETY: each value is read as its column's type. PostgreSQL takes a column's existence on trust, hence the first test.
        unsafe {
            let type_oid = pg_sys::get_atttype(table, number);
            if type_oid == Oid::INVALID || pg_sys::get_attgenerated(table, number) != 0 {
                return Layouts::new();
            }
            let own = DEFAULTS_BY_TABLE.find([table], |row| {
                (row.get::<i16>(c"adnum")? == number)
                    .then(|| Some(defaults::parsed(row.get(c"adbin")?)))?
            });
            self.met_domain |= own.is_none() && !catalog::is_built_in(type_oid);
            defaults::layouts_of(own.unwrap_or_else(|| pg_sys::get_typdefault(type_oid)))
        }
    }
}

/// The columns that this one references, and the same column in each parent.
fn columns_behind((table, number): Column) -> Vec<Column> {
    // SAFETY: each value is read as its column's type, and each name is null or a C string.
    unsafe {
        let mut columns = CONSTRAINTS_BY_TABLE.rows([table], |row| {
            let theirs = row.get::<Vec<i16>>(c"confkey")?;
            // The others stand for the partitions of the table that is referenced.
            (row.get::<Oid>(c"conparentid").unwrap_or(Oid::INVALID) == Oid::INVALID)
                .then_some(())?;
            let place = row.get::<Vec<i16>>(c"conkey")?.iter().position(|&it| it == number)?;
            Some((row.get(c"confrelid")?, *theirs.get(place)?))
        });
        columns.extend(PARENTS_BY_CHILD.rows([table], |row| {
            let (parent, name) =
                (row.get(c"inhparent")?, pg_sys::get_attname(table, number, true).as_ref()?);
            Some((parent, pg_sys::get_attnum(parent, name)))
        }));
        columns
    }
}

/// The layouts of the database's snowflake columns, unless one of them suits 'twitter'.
pub(super) fn others_in_database() -> Layouts {
    let mut others = Layouts::new();
    if with_known(|it| it.has_twitter_column || it.has_no_column) {
        return others;
    }
    let before = with_known(|it| it.times_forgotten);
    let witness = find_key_column(|column, layouts| {
        if suit_twitter(&layouts) {
            return Some(column.0);
        }
        for layout in layouts {
            if !others.contains(&layout) {
                others.push(layout);
            }
        }
        None
    });
    with_known(|it| {
        if it.times_forgotten == before {
            it.tables_read.extend(witness.map(Oid::to_u32));
            it.has_twitter_column = witness.is_some();
            it.has_no_column = witness.is_none() && others.is_empty();
        }
    });
    if witness.is_some() { Layouts::new() } else { others }
}

/// The first thing that `visit` makes of a column whose default issues snowflakes.
pub(in crate::pg) fn find_key_column<T>(
    mut visit: impl FnMut(Column, Layouts) -> Option<T>,
) -> Option<T> {
    // SAFETY: each value is read as its column's type.
    DEPENDENTS_BY_CATALOG.find([pg_sys::ProcedureRelationId], |row| unsafe {
        let holder = row
            .get::<Oid>(c"classid")
            .filter(|it| [DEFAULTS, pg_sys::TypeRelationId].contains(it))?;
        let function = catalog::function(row.get(c"refobjid")?)?;
        (!function.is_c || calls::kind_of(&function) == Some(Kind::Issues)).then_some(())?;
        columns_with_default(holder, row.get(c"objid")?).into_iter().find_map(|column| {
            visit(column, Some(Search::default().own_layouts(column)).filter(|it| !it.is_empty())?)
        })
    })
}

/// The column of a default, or those of a domain, but for other sessions' temporary tables.
fn columns_with_default(catalog: Oid, object: Oid) -> Vec<Column> {
    // SAFETY: each value is read as its column's type.
    unsafe {
        let mut columns = match catalog {
            DEFAULTS => DEFAULTS_BY_OID
                .rows([object], |row| Some((row.get(c"adrelid")?, row.get(c"adnum")?))),
            _ => DEPENDENTS_BY_OBJECT.rows([catalog, object], |row| {
                (row.get::<Oid>(c"classid")? == pg_sys::RelationRelationId).then_some(())?;
                Some((row.get(c"objid")?, row.get::<i32>(c"objsubid")? as i16))
            }),
        };
        columns.retain(|&(table, _): &Column| {
            !pg_sys::isOtherTempNamespace(pg_sys::get_rel_namespace(table))
        });
        columns
    }
}
