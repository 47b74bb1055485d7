//! Lease records as etcd keys, through the v3 JSON gateway, where bytes travel as base64.

use super::connection::Connection;
use crate::registry::clients::shard_named;
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::json;
use snowflake_id_core::lease::problem::Problem;
use snowflake_id_core::lease::{Store, Swap};
use snowflake_id_core::settings::StoreSettings;
use std::collections::BTreeMap;

pub struct Gateway {
    prefix: String,
    connection: Connection,
}

/// The gateway leaves out every field that is empty or false. The header, which is always there,
/// tells its answers from any other JSON.
#[derive(Deserialize)]
struct RangeAnswer {
    #[serde(rename = "header")]
    _header: IgnoredAny,
    #[serde(default)]
    kvs: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(deserialize_with = "from_base64")]
    key: Vec<u8>,
    #[serde(default, deserialize_with = "from_base64")]
    value: Vec<u8>,
}

#[derive(Deserialize)]
struct TransactionAnswer {
    #[serde(rename = "header")]
    _header: IgnoredAny,
    #[serde(default)]
    succeeded: bool,
    #[serde(default)]
    responses: Vec<StepAnswer>,
}

#[derive(Deserialize)]
struct StepAnswer {
    response_range: Option<RangeAnswer>,
}

impl Gateway {
    pub fn new(settings: StoreSettings) -> Self {
        Self { prefix: settings.prefix.clone(), connection: Connection::new(settings) }
    }

    fn key(&self, suffix: impl std::fmt::Display) -> String {
        format!("{}{suffix}", self.prefix)
    }

    fn shard_of(&self, key: &[u8]) -> Option<u32> {
        shard_named(str::from_utf8(key).ok()?.strip_prefix(&self.prefix)?)
    }
}

impl Store for Gateway {
    fn list(&mut self) -> Result<BTreeMap<u32, Vec<u8>>, Problem> {
        // The colon follows the digits in ASCII.
        let range =
            json!({ "key": BASE64.encode(self.key(0)), "range_end": BASE64.encode(self.key(':')) });
        let answer: RangeAnswer = self.connection.request("kv/range", &range)?;
        let records =
            answer.kvs.into_iter().filter_map(|it| Some((self.shard_of(&it.key)?, it.value)));
        Ok(records.collect())
    }

    fn swap(&mut self, shard: u32, expected: Option<&[u8]>, new: &[u8]) -> Result<Swap, Problem> {
        let key = BASE64.encode(self.key(shard));
        // By value, as revisions repeat after etcd is restored from a backup.
        let condition = match expected {
            Some(value) => {
                json!({ "key": key, "result": "EQUAL", "target": "VALUE", "value": BASE64.encode(value) })
            }
            None => {
                json!({ "key": key, "result": "EQUAL", "target": "CREATE", "create_revision": "0" })
            }
        };
        let transaction = json!({
            "compare": [condition],
            "success": [{ "request_put": { "key": key, "value": BASE64.encode(new) } }],
            "failure": [{ "request_range": { "key": key } }],
        });
        let answer: TransactionAnswer = self.connection.request("kv/txn", &transaction)?;
        if answer.succeeded {
            return Ok(Swap::Done);
        }
        let ranges = answer.responses.into_iter().filter_map(|it| it.response_range);
        Ok(Swap::Found(ranges.flat_map(|it| it.kvs).next().map(|it| it.value)))
    }
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    BASE64.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
}
