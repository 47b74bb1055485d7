//! Reading keys through a btree. Where other columns come before the key, as a tenant does, it hops from each of their
//! values to the next.

use super::{MOST_PAGES, Outcome, Rows, Search};
use crate::pg::catalog::oids;
use crate::pg::server;
use pgrx::pg_sys::{self, Datum, HeapTuple, Oid, Relation, ScanDirection, ScanKeyData};
use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::null_mut;

const INDOPTION_DESC: i16 = 1;

struct TooManyHops;

impl<Filter: Fn(i64) -> bool> Search<Filter> {
    /// None if no index will do.
    ///
    /// # Safety
    /// `rows` is as its type says.
    pub(super) unsafe fn by_index(&self, rows: &Rows, pages_left: &Cell<usize>) -> Option<Outcome> {
        // SAFETY: as the caller promised; each index is read only while it is open.
        unsafe {
            let (mut best, mut locked) = (None::<(usize, u32)>, None);
            for oid in oids(pg_sys::RelationGetIndexList(rows.table)) {
                let opened = self.with_open(oid, |index| {
                    best = best
                        .into_iter()
                        .chain(place_of_key(index, rows).map(|it| (it, oid.to_u32())))
                        .min();
                    Ok(None)
                });
                locked = locked.or(opened.err());
            }
            let Some((place, oid)) = best else { return locked.map(Err) };
            let (allowed, mut is_whole) = (pages_left.get().min(MOST_PAGES), false);
            let outcome = self.with_open(oid.into(), |index| {
                let mut walk = Walk { rows, index, keys: Vec::new(), hops_left: allowed };
                let highest = self.below(&mut walk, place);
                is_whole = highest.is_ok();
                pages_left
                    .set(pages_left.get() - if is_whole { allowed - walk.hops_left } else { 0 });
                Ok(highest.unwrap_or(None))
            });
            (is_whole || outcome.is_err()).then_some(outcome)
        }
    }

    /// The highest wanted key among the entries that begin as `walk.keys` says. The key is at `place` in the index.
    ///
    /// # Safety
    /// The index is open, and `place_of_key` gave that place.
    unsafe fn below(&self, walk: &mut Walk, place: usize) -> Result<Option<i64>, TooManyHops> {
        use pg_sys::{
            BTEqualStrategyNumber, BTGreaterEqualStrategyNumber, BTLessEqualStrategyNumber,
            BTLessStrategyNumber,
        };
        let depth = walk.keys.len();
        // SAFETY: as the caller promised. A value is read from a copy of its row, which is freed only after its last use.
        unsafe {
            if depth == place {
                let bounds = [
                    (BTGreaterEqualStrategyNumber, *self.range.start()),
                    (BTLessEqualStrategyNumber, *self.range.end()),
                ];
                let mut left = self.limit;
                return Ok(walk
                    .downwards(
                        &bounds.map(|(strategy, it)| walk.comparing(strategy, it.into())),
                        |row| {
                            let key = walk.value_in(row).value() as i64;
                            left -= 1;
                            Some(Some(key).filter(|&it| self.wants(it, row)))
                                .filter(|it| it.is_some() || left == 0)
                        },
                    )
                    .flatten());
            }
            let mut highest = None;
            let (mut group, mut next) =
                (walk.testing(pg_sys::SK_SEARCHNULL), walk.testing(pg_sys::SK_SEARCHNOTNULL));
            let mut sample: HeapTuple = null_mut();
            loop {
                walk.hops_left = walk.hops_left.checked_sub(1).ok_or(TooManyHops)?;
                walk.keys.push(group);
                highest = highest.max(self.below(walk, place)?);
                walk.keys.pop();
                let found = walk.downwards(&[next], |row| Some(pg_sys::heap_copytuple(row)));
                if !sample.is_null() {
                    pg_sys::heap_freetuple(sample);
                }
                let Some(row) = found else { return Ok(highest) };
                let value = walk.value_in(row);
                (sample, group, next) = (
                    row,
                    walk.comparing(BTEqualStrategyNumber, value),
                    walk.comparing(BTLessStrategyNumber, value),
                );
            }
        }
    }
}

/// Its methods concern the first column of the index that `keys` does not fix.
struct Walk<'a> {
    rows: &'a Rows,
    index: Relation,
    keys: Vec<ScanKeyData>,
    hops_left: usize,
}

impl Walk<'_> {
    /// # Safety
    /// The index is open, and has such a column. The same goes for the other methods.
    unsafe fn column(&self) -> pg_sys::AttrNumber {
        // SAFETY: as the caller promised.
        unsafe { *(*(*self.index).rd_index).indkey.values.as_ptr().add(self.keys.len()) }
    }

    unsafe fn value_in(&self, row: HeapTuple) -> Datum {
        // SAFETY: as the caller promised. Every scan's keys rule out NULL in this column.
        unsafe {
            pg_sys::heap_getattr(row, self.column().into(), (*self.rows.table).rd_att, &mut false)
        }
    }

    unsafe fn comparing(&self, strategy: u32, value: Datum) -> ScanKeyData {
        let (mut key, place) = (ScanKeyData::default(), self.keys.len());
        // SAFETY: as the caller promised. A btree's family has all five operators for its own type.
        unsafe {
            let (family, type_oid) =
                (*(*self.index).rd_opfamily.add(place), *(*self.index).rd_opcintype.add(place));
            let function = pg_sys::get_opcode(pg_sys::get_opfamily_member(
                family,
                type_oid,
                type_oid,
                strategy as i16,
            ));
            let collation = *(*self.index).rd_indcollation.add(place);
            pg_sys::ScanKeyEntryInitialize(
                &mut key,
                0,
                self.column(),
                strategy as u16,
                Oid::INVALID,
                collation,
                function,
                value,
            );
        }
        key
    }

    unsafe fn testing(&self, for_null: u32) -> ScanKeyData {
        // SAFETY: as the caller promised.
        let sk_attno = unsafe { self.column() };
        ScanKeyData {
            sk_flags: (pg_sys::SK_ISNULL | for_null) as c_int,
            sk_attno,
            ..Default::default()
        }
    }

    /// The first thing that `read` makes of a row, from the highest value on.
    unsafe fn downwards<T>(
        &self,
        more: &[ScanKeyData],
        read: impl FnMut(HeapTuple) -> Option<T>,
    ) -> Option<T> {
        // PostgreSQL may change the keys that it is given.
        let mut keys = [&self.keys, more].concat();
        // SAFETY: as the caller promised. Each row is read before the next is fetched.
        unsafe {
            let direction = match *(*self.index).rd_indoption.add(self.keys.len()) & INDOPTION_DESC
            {
                0 => ScanDirection::BackwardScanDirection,
                _ => ScanDirection::ForwardScanDirection,
            };
            let Rows { table, snapshot, .. } = *self.rows;
            let scan = pg_sys::systable_beginscan_ordered(
                table,
                self.index,
                snapshot,
                keys.len() as c_int,
                keys.as_mut_ptr(),
            );
            let found = std::iter::from_fn(|| {
                server::check_for_interrupts();
                Some(pg_sys::systable_getnext_ordered(scan, direction)).filter(|it| !it.is_null())
            })
            .find_map(read);
            pg_sys::systable_endscan_ordered(scan);
            found
        }
    }
}

/// Where a valid btree over all rows has the key, in bigint's order and with only plain, distinct columns before it.
///
/// # Safety
/// `index` is an open index.
unsafe fn place_of_key(index: Relation, rows: &Rows) -> Option<usize> {
    // SAFETY: as the caller promised; each array has a place for every key column.
    unsafe {
        let entry = &*(*index).rd_index;
        let columns = entry.indkey.values.as_slice(entry.indnkeyatts as usize);
        let place = columns.iter().position(|&it| it == rows.column)?;
        let is_plain = |at: usize| columns[at] > 0 && !columns[..at].contains(&columns[at]);
        let fits = entry.indisvalid
            && (0..place).all(is_plain)
            && *(*index).rd_opfamily.add(place) == pg_sys::INTEGER_BTREE_FAM_OID
            && *(*index).rd_opcintype.add(place) == pg_sys::INT8OID
            && pg_sys::heap_attisnull(
                (*index).rd_indextuple,
                pg_sys::Anum_pg_index_indpred as c_int,
                null_mut(),
            );
        fits.then_some(place)
    }
}
