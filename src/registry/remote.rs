//! A store on a thread of its own, so that a cancel or a shutdown never waits for the network.

use super::clients;
use crate::pg::server::check_for_interrupts;
use crate::pg::thread::spawn_without_signals;
use crate::pg::worker::stop_requested;
use snowflake_id_core::lease::problem::Problem;
use snowflake_id_core::lease::{Store, Swap};
use snowflake_id_core::settings::StoreSettings;
use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(10);
/// How long a shutdown waits in all, to release its shard.
const POLLS_AT_SHUTDOWN: u32 = 100;

type Job = Box<dyn FnOnce(&mut dyn Store) + Send>;

pub struct Remote {
    pub settings: StoreSettings,
    /// The thread ends when this is dropped.
    jobs: Option<Sender<Job>>,
    polls_since_shutdown: u32,
}

impl Remote {
    pub fn new(settings: StoreSettings) -> Self {
        Self { settings, jobs: None, polls_since_shutdown: 0 }
    }

    fn call<T: Send + 'static>(
        &mut self,
        request: impl FnOnce(&mut dyn Store) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let registry = self.settings.registry;
        let failed = |reason: &str| Problem::unreachable(registry, reason);
        let jobs = match self.jobs.take() {
            Some(jobs) => jobs,
            None => self.start().map_err(|error| failed(&error.to_string()))?,
        };
        let (reply, answer) = mpsc::channel();
        // If the thread has died, the reply is dropped, which the loop sees.
        let _ = jobs.send(Box::new(move |store| drop(reply.send(request(store)))));
        while self.polls_since_shutdown < POLLS_AT_SHUTDOWN {
            match answer.recv_timeout(POLL) {
                Ok(outcome) => {
                    self.jobs = Some(jobs);
                    return outcome;
                }
                Err(RecvTimeoutError::Timeout) => check_for_interrupts(),
                Err(RecvTimeoutError::Disconnected) => return Err(failed("the client failed")),
            }
            self.polls_since_shutdown += u32::from(stop_requested());
        }
        Err(failed("no answer before the shutdown"))
    }

    fn start(&self) -> std::io::Result<Sender<Job>> {
        let (settings, (jobs, queue)) = (self.settings.clone(), mpsc::channel::<Job>());
        spawn_without_signals(move || {
            let mut store = clients::for_store(settings);
            queue.into_iter().for_each(|job| job(store.as_mut()));
        })?;
        Ok(jobs)
    }
}

impl Store for Remote {
    fn list(&mut self) -> Result<BTreeMap<u32, Vec<u8>>, Problem> {
        self.call(|store| store.list())
    }

    fn swap(&mut self, shard: u32, expected: Option<&[u8]>, new: &[u8]) -> Result<Swap, Problem> {
        let (expected, new) = (expected.map(Vec::from), Vec::from(new));
        self.call(move |store| store.swap(shard, expected.as_deref(), &new))
    }
}
