//! JSON requests to whichever etcd endpoint answers.

use crate::registry::clients::credentials::{Certificates, Credentials};
use crate::registry::clients::failover::Failover;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use snowflake_id_core::lease::problem::{Cause, MAX_QUOTE_CHARS, Problem};
use snowflake_id_core::settings::StoreSettings;
use snowflake_id_core::text::printable;
use ureq::Agent;
use ureq::http::StatusCode;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

/// Words by which etcd or TLS gives a cause away.
const SYMPTOMS: [(&str, Cause); 2] =
    [("CaUsedAsEndEntity", Cause::SelfSigned), ("database space exceeded", Cause::NoSpace)];
/// How the gateway reports that its own connection to etcd was cut.
const GATEWAY_SYMPTOMS: [&str; 5] =
    ["broken pipe", "connection reset", "connection closed", "bad certificate", "transport"];

pub struct Connection {
    settings: StoreSettings,
    failover: Failover,
    /// Dropped after any failure, so that renewed certificates and passwords are read.
    session: Option<Session>,
}

struct Session {
    agent: Agent,
    endpoint: String,
    token: Option<String>,
}

#[derive(Deserialize)]
struct Login {
    token: String,
}

#[derive(Deserialize)]
struct Failure {
    #[serde(default)]
    message: String,
}

impl Connection {
    pub fn new(settings: StoreSettings) -> Self {
        Self { failover: Failover::new(&settings.addresses), settings, session: None }
    }

    pub fn request<T: DeserializeOwned>(&mut self, path: &str, body: &Value) -> Result<T, Problem> {
        self.failover.request(|endpoint| {
            loop {
                let is_new = self.session.is_none();
                let session = self
                    .session
                    .take()
                    .map_or_else(|| Session::open(&self.settings, endpoint), Ok)?;
                match session.post(path, body) {
                    // Tokens expire, so a refusal deserves a new login at the same endpoint.
                    Err(Problem::Refused(_)) if !is_new => {}
                    outcome => return outcome.inspect(|_| self.session = Some(session)),
                }
            }
        })
    }
}

impl Session {
    fn open(settings: &StoreSettings, endpoint: &str) -> Result<Self, Problem> {
        let config = Agent::config_builder()
            .timeout_global(Some(settings.timeout()))
            .tls_config(tls(settings)?)
            .http_status_as_error(false)
            // Nothing but a configured endpoint is ever contacted.
            .proxy(None)
            .max_redirects(0);
        let mut session =
            Self { agent: config.build().into(), endpoint: endpoint.into(), token: None };
        if !settings.user.is_empty() {
            let login =
                json!({ "name": settings.user, "password": Credentials(settings).password()? });
            session.token = match session.post::<Login>("auth/authenticate", &login) {
                // As etcdctl does, so that a fleet can get its passwords before "auth enable".
                Err(problem) if problem.to_string().contains("authentication is not enabled") => {
                    None
                }
                outcome => Some(outcome?.token),
            };
        }
        Ok(session)
    }

    fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, Problem> {
        let url = format!("{}/v3/{path}", self.endpoint);
        let mut request = self.agent.post(url).content_type("application/json");
        if let Some(token) = &self.token {
            request = request.header("Authorization", token);
        }
        let no_answer = |error: ureq::Error| self.diagnose(None, &error.to_string());
        let mut response = request.send(body.to_string()).map_err(no_answer)?;
        let answer = response.body_mut().read_to_string().map_err(no_answer)?;
        if response.status() == StatusCode::OK {
            let not_etcd = |_| self.diagnose(None, "the answer is not etcd's");
            return serde_json::from_str(&answer).map_err(not_etcd);
        }
        let reason = serde_json::from_str(&answer).map_or(answer, |it: Failure| it.message);
        Err(self.diagnose(Some(response.status()), &reason))
    }

    fn diagnose(&self, status: Option<StatusCode>, reason: &str) -> Problem {
        let quote = printable(&format!("{}: {}", self.endpoint, reason.trim()), MAX_QUOTE_CHARS);
        if let Some(&(_, cause)) = SYMPTOMS.iter().find(|(words, _)| reason.contains(words)) {
            return Problem::Failed(cause, quote);
        }
        let is_shut_out = self.endpoint.starts_with("https:")
            && GATEWAY_SYMPTOMS.iter().any(|words| reason.contains(words));
        match status {
            Some(StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Problem::Refused(quote)
            }
            Some(StatusCode::NOT_FOUND) => Problem::Failed(Cause::GatewayOff, quote),
            Some(_) if is_shut_out => Problem::Failed(Cause::GatewayShutOut, quote),
            _ => Problem::Unreachable(quote),
        }
    }
}

fn tls(settings: &StoreSettings) -> Result<TlsConfig, Problem> {
    let (credentials, mut tls) = (Credentials(settings), TlsConfig::builder());
    let converted = |certificates: Certificates| -> Vec<_> {
        certificates.chain.iter().map(|it| Certificate::from_der(it).to_owned()).collect()
    };
    if !settings.ca_file.is_empty() {
        tls = tls.root_certs(RootCerts::new_with_certs(&converted(credentials.authorities()?)));
    }
    if let Some((certificates, key_pem)) = credentials.identity()? {
        let key = PrivateKey::from_pem(key_pem.as_bytes())
            .map_err(|_| credentials.fault("key_file", "holds no unencrypted PEM key"))?;
        tls = tls.client_cert(Some(ClientCert::new_with_certs(&converted(certificates), key)));
    }
    Ok(tls.build())
}
