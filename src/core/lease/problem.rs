//! Why a server has no lease, or cannot renew it, and the cure.

use crate::lease::Registry;
use crate::text::printable;
use crate::time::Utc;
use serde::{Deserialize, Serialize};

/// Problems quote at most this much foreign text, so that they fit on the board even if all of
/// it must be escaped.
pub const MAX_QUOTE_CHARS: usize = 300;

/// Sessions of an older library read it as JSON, and take a variant that they lack for silence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Problem {
    #[error("etcd unreachable ({0})")]
    Unreachable(String),
    #[error("etcd refused the request ({0})")]
    Refused(String),
    #[error("{0} ({1})")]
    Failed(Cause, String),
    #[error("{0}")]
    Misconfigured(String),
    #[error("shard {shard} held by host {host}")]
    Held { shard: u32, host: String },
    #[error("pool exhausted")]
    PoolExhausted,
    #[error("pool exhausted; shard {shard} will be free at {}{}", Utc(*at_ms),
        if *is_held { ", unless its holder renews it" } else { "" })]
    PoolBusy { shard: u32, at_ms: i64, is_held: bool },
    #[error("the record of shard {0} is garbage")]
    Garbage(u32),
    #[error("the ceiling of shard {0} is more than snowflake_id.max_clock_jump ahead of the clock")]
    CeilingAhead(u32),
    #[error("shard {0} can be leased, but is also in snowflake_id.logical_shards")]
    Overlap(u32),
    #[error("snowflake_id.etcd_endpoints and snowflake_id.zookeeper_hosts are both set")]
    TwoRegistries,
    #[error("the lease worker has not started")]
    NoWorker,
    #[error("a store of leases is configured, but this library was built without leases")]
    NoClients,
}

/// A failure to reach a store that has a cure of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Cause {
    #[error("ZooKeeper unreachable")]
    ZooKeeperUnreachable,
    #[error("ZooKeeper refused the request")]
    ZooKeeperRefused,
    #[error("the client certificate is an X.509 v1, and only v3 is supported")]
    OldCertificate,
    #[error("etcd's certificate is self-signed, or an authority's")]
    SelfSigned,
    #[error("etcd's gateway cannot reach etcd itself, as when its certificate lacks clientAuth")]
    GatewayShutOut,
    #[error("etcd's JSON gateway is turned off, or this is not etcd")]
    GatewayOff,
    #[error("etcd is out of space")]
    NoSpace,
    #[error("ZooKeeper has local sessions, which may not make the ephemeral node of a renewal")]
    LocalSessions,
}

impl Problem {
    pub fn unreachable(registry: Registry, quote: &str) -> Self {
        let quote = printable(quote, MAX_QUOTE_CHARS);
        match registry {
            Registry::ZooKeeper => Self::Failed(Cause::ZooKeeperUnreachable, quote),
            _ => Self::Unreachable(quote),
        }
    }

    /// Whether it says no more than that a host did not answer.
    pub fn is_silence(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Failed(Cause::ZooKeeperUnreachable, _))
    }

    pub fn hint(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => {
                "Check etcd, snowflake_id.etcd_endpoints and the TLS files. Issuing resumes by itself."
            }
            Self::Refused(_) => {
                "Check snowflake_id.etcd_user, its password, and its rights under snowflake_id.etcd_prefix."
            }
            Self::Failed(cause, _) => cause.hint(),
            Self::Misconfigured(_) => {
                "Correct the setting or the file, and run SELECT pg_reload_conf();"
            }
            Self::Held { .. } => {
                "If this server is a copy of that one, give it another snowflake_id.shard_id, or \
                 none. After a crash, the shard is free again within snowflake_id.lease_ttl."
            }
            Self::PoolExhausted | Self::PoolBusy { .. } => {
                "Widen snowflake_id.lease_pool, stop a server, or shorten snowflake_id.lease_rest. \
                 snowflake_leases() lists the holders."
            }
            Self::Garbage(_) => {
                "Use another shard. Delete the record only once no ID of that shard can lie in the future."
            }
            Self::CeilingAhead(_) => {
                "Correct the clock. If it is right, use another shard; or, to give up the IDs made \
                 while a clock was ahead, as a superuser run: SELECT snowflake_reset_lease();"
            }
            Self::Overlap(_) => {
                "Keep snowflake_id.lease_pool and snowflake_id.shard_id apart from snowflake_id.logical_shards."
            }
            Self::TwoRegistries => "Empty one of them, and run SELECT pg_reload_conf();",
            Self::NoWorker => {
                "Check the server log, and that max_worker_processes has a free slot."
            }
            Self::NoClients => {
                "Install a build with the leases feature, and restart the server. Or give it a \
                 snowflake_id.shard_id that no other server has or can lease, and empty \
                 snowflake_id.etcd_endpoints and snowflake_id.zookeeper_hosts."
            }
        }
    }
}

impl Cause {
    fn hint(self) -> &'static str {
        match self {
            Self::ZooKeeperUnreachable => {
                "Check ZooKeeper and snowflake_id.zookeeper_hosts. With TLS, check that its \
                 certificate names the host and is signed by an authority in \
                 snowflake_id.zookeeper_ca_file, not by itself. Issuing resumes by itself."
            }
            Self::ZooKeeperRefused => {
                "Check snowflake_id.zookeeper_user, its password, and the ACL and the quota of \
                 snowflake_id.zookeeper_prefix."
            }
            Self::LocalSessions => {
                "Set localSessionsUpgradingEnabled=true on each ZooKeeper server, and restart them \
                 one at a time. Issuing resumes by itself."
            }
            Self::OldCertificate => {
                "Issue it again with an extension, which makes it a v3: for example, give \
                 openssl x509 an -extfile that holds extendedKeyUsage=clientAuth."
            }
            Self::SelfSigned => {
                "Give etcd a certificate with basicConstraints=CA:FALSE, signed by an authority \
                 that is in snowflake_id.etcd_ca_file."
            }
            Self::GatewayShutOut => {
                "With --client-cert-auth, the gateway logs in with etcd's server certificate. \
                 Issue that with extendedKeyUsage=serverAuth,clientAuth, and restart etcd."
            }
            Self::GatewayOff => {
                "Check snowflake_id.etcd_endpoints. Start etcd with --enable-grpc-gateway, or with \
                 enable-grpc-gateway: true in its configuration file."
            }
            Self::NoSpace => {
                "Free space with etcdctl compact and etcdctl defrag, and then run etcdctl alarm \
                 disarm: until that, etcd takes no write. Set --auto-compaction-retention."
            }
        }
    }
}
