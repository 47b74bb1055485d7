//! The backfill ledger, read and written without the executor, whose set-up costs ten times the work.
//!
//! `_snowflake_record_backfill` in sql/native/backfill.sql is the rule, and the way for any case that
//! this one declines. Both take the same lock and write the same rows.

use super::catalog::oids;
use super::local::BackendLocal;
use super::server;
use pgrx::direct_function_call;
use pgrx::pg_sys::{self, Datum, Oid, Relation};
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null_mut;

const WRITE: pg_sys::LOCKMODE = pg_sys::RowExclusiveLock as pg_sys::LOCKMODE;
const KEEP_LOCK: pg_sys::LOCKMODE = pg_sys::NoLock as pg_sys::LOCKMODE;
const TIME: i16 = 1;
const WANTED: i16 = 2;
const SHARD: i16 = 3;
const TICK: i16 = 4;
const CAPACITY: i16 = 5;
const SEQUENCE: i16 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Wanted {
    pub time_ms: i64,
    pub shard: i32,
    pub tick_ms: i32,
    pub capacity: i32,
}

/// A call's table and arguments, and its transaction, subtransaction and command.
type Occasion = (Oid, Wanted, [u32; 3]);

/// The last place taken. If the occasion is the same, nothing else can have changed its tick since.
static LAST: BackendLocal<Cell<Option<(Occasion, i64, i32)>>> = BackendLocal::new(Cell::new(None));

struct Ledger {
    table: Relation,
    key: Relation,
    spills: Relation,
}

/// Records the next free place, and returns its time and sequence. None if the table is not just as
/// the extension made it, or if the transaction's snapshot may be old.
pub fn take(table: Oid, wanted: Wanted) -> Option<(i64, i32)> {
    // SAFETY: each relation is used only while it is open; an abort closes them.
    unsafe {
        if pg_sys::XactIsoLevel >= pg_sys::XACT_REPEATABLE_READ as i32 {
            return None;
        }
        let lock = [table.to_u32() as i32, wanted.shard].map(|key| Some(Datum::from(key)));
        direct_function_call::<()>(pg_sys::pg_advisory_xact_lock_int4, &lock);
        let table = pg_sys::try_relation_open(table, WRITE).as_mut()?;
        let is_plain = (*table.rd_rel).relam == pg_sys::HEAP_TABLE_AM_OID
            && (*table.rd_rel).relnatts == SEQUENCE
            && !(*table.rd_rel).relhastriggers;
        let indexes: Vec<_> = oids(pg_sys::RelationGetIndexList(table))
            .map(|it| pg_sys::index_open(it, WRITE))
            .collect();
        let named = |name: &CStr| {
            indexes.iter().copied().find(|&it| {
                CStr::from_ptr((*(*it).rd_rel).relname.data.as_ptr()) == name
                    && (*(*it).rd_index).indnatts == 5
            })
        };
        let found = named(c"snowflake_backfill_ledger_pkey")
            .zip(named(c"snowflake_backfill_ledger_spills"));
        let place = (found.filter(|_| is_plain && indexes.len() == 2))
            .map(|(key, spills)| Ledger { table, key, spills }.take(wanted));
        indexes.into_iter().for_each(|it| pg_sys::index_close(it, KEEP_LOCK));
        pg_sys::relation_close(table, KEEP_LOCK);
        place
    }
}

impl Ledger {
    fn take(&self, wanted: Wanted) -> (i64, i32) {
        let free_in = |time_ms| {
            self.last(self.key, TIME, time_ms, wanted, SEQUENCE).map_or(0, |it| it as i32 + 1)
        };
        // SAFETY: plain facts of the open table and of the transaction.
        let occasion = unsafe {
            let (part, command) =
                (pg_sys::GetCurrentSubTransactionId(), pg_sys::GetCurrentCommandId(false));
            ((*self.table).rd_id, wanted, [server::local_transaction(), part, command])
        };
        let (mut time_ms, mut sequence) = match LAST.take() {
            Some((before, time_ms, sequence)) if before == occasion => (time_ms, sequence + 1),
            _ => (wanted.time_ms, free_in(wanted.time_ms)),
        };
        while sequence >= wanted.capacity {
            server::check_for_interrupts();
            let is_first = time_ms == wanted.time_ms;
            let spilled = is_first.then(|| self.last(self.spills, WANTED, time_ms, wanted, TIME));
            time_ms = spilled.flatten().unwrap_or(time_ms + i64::from(wanted.tick_ms));
            sequence = free_in(time_ms);
        }
        self.insert(time_ms, sequence, wanted);
        LAST.set(Some((occasion, time_ms, sequence)));
        (time_ms, sequence)
    }

    /// A column of the last row, in the order of `index`, that has this shard, tick, capacity and time.
    fn last(
        &self,
        index: Relation,
        time: i16,
        time_ms: i64,
        wanted: Wanted,
        column: i16,
    ) -> Option<i64> {
        let equal = |column, function: u32, value: Datum| {
            let mut key = pg_sys::ScanKeyData::default();
            let strategy = pg_sys::BTEqualStrategyNumber as u16;
            // SAFETY: it only fills the key in.
            unsafe { pg_sys::ScanKeyInit(&mut key, column, strategy, function.into(), value) };
            key
        };
        let mut keys = [
            equal(SHARD, pg_sys::F_INT4EQ, wanted.shard.into()),
            equal(TICK, pg_sys::F_INT4EQ, wanted.tick_ms.into()),
            equal(CAPACITY, pg_sys::F_INT4EQ, wanted.capacity.into()),
            equal(time, pg_sys::F_INT8EQ, time_ms.into()),
        ];
        // SAFETY: the relations are open, and the row, whose columns are NOT NULL integers, is read
        // before the scan ends. Under the shard's lock, this snapshot sees all that there is.
        unsafe {
            let snapshot = &raw mut pg_sys::SnapshotSelfData;
            let scan = pg_sys::systable_beginscan_ordered(
                self.table,
                index,
                snapshot,
                4,
                keys.as_mut_ptr(),
            );
            let row = pg_sys::systable_getnext_ordered(
                scan,
                pg_sys::ScanDirection::BackwardScanDirection,
            );
            let value = row.as_mut().map(|row| {
                pg_sys::heap_getattr(row, column.into(), (*self.table).rd_att, &mut false).value()
                    as i64
            });
            pg_sys::systable_endscan_ordered(scan);
            value
        }
    }

    fn insert(&self, time_ms: i64, sequence: i32, wanted: Wanted) {
        let [shard, tick, capacity, sequence] =
            [wanted.shard, wanted.tick_ms, wanted.capacity, sequence].map(Datum::from);
        let [time, wanted_time, spill] =
            [time_ms, wanted.time_ms, time_ms - wanted.time_ms].map(Datum::from);
        let mut values = [time, wanted_time, shard, tick, capacity, sequence];
        let mut nulls = [false; 6];
        // SAFETY: the values are those of the table's columns and of each index's, in order. A btree
        // does not use the IndexInfo.
        unsafe {
            let row = pg_sys::heap_form_tuple(
                (*self.table).rd_att,
                values.as_mut_ptr(),
                nulls.as_mut_ptr(),
            );
            pg_sys::simple_heap_insert(self.table, row);
            let mut enter = |index, mut entry: [Datum; 5], check| {
                let (entry, place) = (entry.as_mut_ptr(), &raw mut (*row).t_self);
                pg_sys::index_insert(
                    index,
                    entry,
                    nulls.as_mut_ptr(),
                    place,
                    self.table,
                    check,
                    false,
                    null_mut(),
                );
            };
            enter(
                self.key,
                [shard, tick, capacity, time, sequence],
                pg_sys::IndexUniqueCheck::UNIQUE_CHECK_YES,
            );
            if time_ms > wanted.time_ms {
                let check = pg_sys::IndexUniqueCheck::UNIQUE_CHECK_NO;
                enter(self.spills, [shard, tick, capacity, wanted_time, spill], check);
            }
        }
    }
}
