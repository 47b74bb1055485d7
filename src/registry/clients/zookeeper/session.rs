//! A session with whichever ZooKeeper host answers.

use super::nodes::Nodes;
use crate::registry::clients::credentials::Credentials;
use crate::registry::clients::failover::Failover;
use smol::Timer;
use smol::future::FutureExt;
use snowflake_id_core::lease::problem::{Cause, MAX_QUOTE_CHARS, Problem};
use snowflake_id_core::lease::{Store, Swap};
use snowflake_id_core::settings::StoreSettings;
use snowflake_id_core::text::printable;
use std::collections::BTreeMap;
use zookeeper_client::{Acls, Client, Error, SessionState, TlsOptions};

/// An error code of ZooKeeper's for which the client has no name.
const EPHEMERAL_ON_LOCAL_SESSION: i32 = -120;

pub struct ZooKeeper {
    settings: StoreSettings,
    failover: Failover,
    /// Dropped after any failure, so that renewed certificates and passwords are read. No lease
    /// depends on it.
    session: Option<Nodes>,
}

impl ZooKeeper {
    pub fn new(settings: StoreSettings) -> Self {
        // The client would not choose between two providers. If one is installed, that will do.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        Self { failover: Failover::new(&settings.addresses), settings, session: None }
    }

    fn request<T>(&mut self, work: impl AsyncFn(&Nodes) -> Result<T, Error>) -> Result<T, Problem> {
        self.failover.request(|host| {
            // One that has expired, or lost its connection, is quicker to replace than to revive.
            let live =
                self.session.take().filter(|it| it.client.state() == SessionState::SyncConnected);
            let nodes = live.map_or_else(|| connect(&self.settings, host), Ok)?;
            finish(&self.settings, host, work(&nodes)).inspect(|_| self.session = Some(nodes))
        })
    }
}

impl Store for ZooKeeper {
    fn list(&mut self) -> Result<BTreeMap<u32, Vec<u8>>, Problem> {
        self.request(async |nodes| nodes.list().await)
    }

    fn swap(&mut self, shard: u32, expected: Option<&[u8]>, new: &[u8]) -> Result<Swap, Problem> {
        self.request(async |nodes| nodes.swap(shard, expected, new).await)
    }
}

fn connect(settings: &StoreSettings, host: &str) -> Result<Nodes, Problem> {
    let (credentials, mut connector) =
        (Credentials(settings), Client::connector().with_fail_eagerly());
    let (mut acls, mut scheme) = (Acls::anyone_all(), "tcp");
    if !settings.user.is_empty() {
        let login = format!("{}:{}", settings.user, credentials.password()?);
        (connector, acls) = (connector.with_auth("digest", login.as_bytes()), Acls::creator_all());
    }
    let identity = credentials.identity()?;
    if identity.is_some() || !settings.ca_file.is_empty() {
        let mut tls = (TlsOptions::new().with_pem_ca(&credentials.authorities()?.pem))
            .map_err(|_| credentials.fault("ca_file", "holds no usable certificate"))?;
        if let Some((certificates, key_pem)) = identity {
            tls = (tls.with_pem_identity(&certificates.pem, &key_pem))
                .map_err(|_| credentials.fault("cert_file", "is not valid PEM"))?;
        }
        (connector, scheme) = (connector.with_tls(tls), "tcp+tls");
    }
    let client = finish(settings, host, connector.connect(&format!("{scheme}://{host}")))?;
    Ok(Nodes { client, parent: settings.prefix.clone(), acls })
}

fn finish<T>(
    settings: &StoreSettings,
    host: &str,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Problem> {
    let timeout = async {
        Timer::after(settings.timeout()).await;
        Err(Error::Timeout)
    };
    smol::block_on(work.or(timeout)).map_err(|error| {
        let cause = match error {
            Error::NoAuth | Error::AuthFailed | Error::InvalidAcl | Error::QuotaExceeded => {
                Cause::ZooKeeperRefused
            }
            Error::UnexpectedErrorCode(EPHEMERAL_ON_LOCAL_SESSION) => Cause::LocalSessions,
            _ => Cause::ZooKeeperUnreachable,
        };
        Problem::Failed(cause, printable(&format!("{host}: {error}"), MAX_QUOTE_CHARS))
    })
}
