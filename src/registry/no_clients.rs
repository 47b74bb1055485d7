//! What a build without the `leases` feature has in place of the clients.

use snowflake_id_core::lease::problem::Problem;
use snowflake_id_core::lease::{Store, Swap};
use snowflake_id_core::settings::StoreSettings;
use std::collections::BTreeMap;

struct NoClient;

pub(super) fn for_store(_: StoreSettings) -> Box<dyn Store> {
    Box::new(NoClient)
}

impl Store for NoClient {
    fn list(&mut self) -> Result<BTreeMap<u32, Vec<u8>>, Problem> {
        Err(Problem::NoClients)
    }

    fn swap(&mut self, _: u32, _: Option<&[u8]>, _: &[u8]) -> Result<Swap, Problem> {
        Err(Problem::NoClients)
    }
}
