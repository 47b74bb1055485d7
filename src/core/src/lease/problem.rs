//! Why a server has no lease, or cannot renew it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Problem {
    #[error("etcd unreachable ({0})")]
    Unreachable(String),
    #[error("etcd refused the request ({0})")]
    Refused(String),
    #[error("{0}")]
    Misconfigured(String),
    #[error("shard {shard} held by host {host}")]
    Held { shard: u32, host: String },
    #[error("pool exhausted")]
    PoolExhausted,
    #[error("the record of shard {0} in etcd is garbage")]
    Garbage(u32),
    #[error("the ceiling of shard {0} is more than snowflake_id.max_clock_jump ahead of the clock")]
    CeilingAhead(u32),
    #[error("shard {0} can be leased, but is also in snowflake_id.logical_shards")]
    Overlap(u32),
    #[error("the lease worker has not started")]
    NoWorker,
}

impl Problem {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => {
                "Check etcd, snowflake_id.etcd_endpoints and the TLS files. Issuing resumes by itself."
            }
            Self::Refused(_) => {
                "Check snowflake_id.etcd_user, its password, and its rights under snowflake_id.etcd_prefix."
            }
            Self::Misconfigured(_) => {
                "Correct the setting or the file, and run SELECT pg_reload_conf();"
            }
            Self::Held { .. } => {
                "If this server is a copy of that one, give it another snowflake_id.shard_id, or \
                 none. After a crash, the shard is free again within snowflake_id.lease_ttl."
            }
            Self::PoolExhausted => {
                "Widen snowflake_id.lease_pool, or stop a server. snowflake_leases() lists the holders."
            }
            Self::Garbage(_) => {
                "Use another shard. Delete the record only once no ID of that shard can lie in the future."
            }
            Self::CeilingAhead(_) => "Correct the clock. If it is right, use another shard.",
            Self::Overlap(_) => {
                "Keep snowflake_id.lease_pool and snowflake_id.shard_id apart from snowflake_id.logical_shards."
            }
            Self::NoWorker => {
                "Check the server log, and that max_worker_processes has a free slot."
            }
        }
    }
}
