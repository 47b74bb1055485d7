//! The hourly warning that a layout is about to run out.

use super::host::{Host, Notice};
use crate::Layout;
use crate::sync::{AtomicI64, SeqCst, Table, pin_layout, table_len};
use crate::time::{HOUR_MS, Utc};

const WARNING_SLOTS: usize = table_len(31);

/// When the end of a layout was last warned about, by a hash of that end.
#[derive(Default)]
#[repr(transparent)]
pub(super) struct EndWarnings(Table<AtomicI64, WARNING_SLOTS>);

pin_layout!(EndWarnings, 248 bytes {});

impl EndWarnings {
    #[cold]
    pub fn warn(&self, host: &impl Host, layout: Layout, now_ms: i64) {
        let end_ms = layout.issuable_until_ms();
        let hour_passed = |last_ms: i64| ((now_ms - last_ms).abs() >= HOUR_MS).then_some(now_ms);
        let warned_at = &self.0.0[end_ms as usize % WARNING_SLOTS];
        if warned_at.fetch_update(SeqCst, SeqCst, hour_passed).is_ok() {
            host.notify(Notice::LayoutEnding(layout, Utc(end_ms)));
        }
    }
}
