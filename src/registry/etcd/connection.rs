//! JSON requests to whichever etcd endpoint answers.

use super::credentials;
use crate::pg::server::check_for_interrupts;
use crate::pg::settings::EtcdSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use snowflake_id_core::grant::{MAX_QUOTE_CHARS, Problem};
use snowflake_id_core::text::printable;
use std::time::Duration;
use ureq::Agent;
use ureq::http::{StatusCode, Uri};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{self, DefaultConnector, NextTimeout};

pub struct Connection {
    settings: EtcdSettings,
    /// The index of the endpoint that answered last.
    current: usize,
    /// Dropped after any failure, so that renewed certificates and passwords are read.
    agent: Option<Agent>,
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
    pub fn new(settings: EtcdSettings) -> Self {
        Self { settings, current: 0, agent: None, token: None }
    }

    /// A request may be sent more than once, so it must be a read or a compare-and-swap.
    pub fn request<T: DeserializeOwned>(&mut self, path: &str, body: &Value) -> Result<T, Problem> {
        let endpoints = self.settings.endpoints.len();
        let mut outcome = Err(Problem::Unreachable("no endpoint".into()));
        let mut tried = 0;
        while tried < endpoints {
            check_for_interrupts();
            let had_token = self.token.is_some();
            outcome = self.request_once(path, body);
            if outcome.is_ok() {
                break;
            }
            (self.agent, self.token) = (None, None);
            // Tokens expire, so a refusal deserves a new login at the same endpoint.
            if !(had_token && matches!(outcome, Err(Problem::Refused(_)))) {
                self.current = (self.current + 1) % endpoints;
                tried += 1;
            }
        }
        outcome
    }

    fn request_once<T: DeserializeOwned>(
        &mut self,
        path: &str,
        body: &Value,
    ) -> Result<T, Problem> {
        let agent = match &self.agent {
            Some(agent) => agent.clone(),
            None => self.agent.insert(new_agent(&self.settings)?).clone(),
        };
        if self.token.is_none() && !self.settings.user.is_empty() {
            let password = credentials::password(&self.settings)?;
            let login = json!({ "name": self.settings.user, "password": password });
            self.token = Some(self.post::<Login>(&agent, "auth/authenticate", &login)?.token);
        }
        self.post(&agent, path, body)
    }

    fn post<T: DeserializeOwned>(
        &self,
        agent: &Agent,
        path: &str,
        body: &Value,
    ) -> Result<T, Problem> {
        let endpoint = &self.settings.endpoints[self.current];
        let quote =
            |text: &str| printable(&format!("{endpoint}: {}", text.trim()), MAX_QUOTE_CHARS);
        let unreachable = |error: ureq::Error| Problem::Unreachable(quote(&error.to_string()));

        let mut request =
            agent.post(format!("{endpoint}/v3/{path}")).content_type("application/json");
        if let Some(token) = &self.token {
            request = request.header("Authorization", token);
        }
        let mut response = request.send(body.to_string()).map_err(unreachable)?;
        let answer = response.body_mut().read_to_string().map_err(unreachable)?;
        let status = response.status();
        if status == StatusCode::OK {
            let not_etcd = |_| Problem::Unreachable(quote("the answer is not etcd's"));
            return serde_json::from_str(&answer).map_err(not_etcd);
        }
        let reason = quote(&serde_json::from_str(&answer).map_or(answer, |it: Failure| it.message));
        match status {
            StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(Problem::Refused(reason))
            }
            _ => Err(Problem::Unreachable(reason)),
        }
    }
}

fn new_agent(settings: &EtcdSettings) -> Result<Agent, Problem> {
    // Long enough for an election in etcd, and short enough to try other endpoints within a lease.
    let timeout_ms = (settings.lease_ttl_ms / 6).clamp(1000, 2000);
    let config = Agent::config_builder()
        .timeout_global(Some(Duration::from_millis(timeout_ms as u64)))
        .tls_config(credentials::tls(settings)?)
        .http_status_as_error(false)
        // Nothing but a configured endpoint is ever contacted.
        .proxy(None)
        .max_redirects(0)
        .build();
    Ok(Agent::with_parts(config, DefaultConnector::new(), SameThreadResolver))
}

/// Given a timeout, ureq resolves names in a new thread, which a PostgreSQL process must not have.
#[derive(Debug)]
struct SameThreadResolver;

impl Resolver for SameThreadResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &ureq::config::Config,
        mut timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        timeout.after = transport::time::Duration::NotHappening;
        DefaultResolver::default().resolve(uri, config, timeout)
    }
}
