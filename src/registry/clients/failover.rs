//! Trying a store's addresses in turn.

use snowflake_id_core::lease::problem::Problem;

pub struct Failover {
    addresses: Vec<String>,
    /// The index of the address that answered last.
    current: usize,
}

impl Failover {
    pub fn new(addresses: &[String]) -> Self {
        Self { addresses: addresses.into(), current: 0 }
    }

    /// A request may be sent more than once, so it must be a read or a compare-and-swap.
    /// If all fail, what one host said matters more than that another is down.
    pub fn request<T>(
        &mut self,
        mut attempt: impl FnMut(&str) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let mut problems = Vec::new();
        for _ in &self.addresses {
            match attempt(&self.addresses[self.current]) {
                Ok(answer) => return Ok(answer),
                Err(problem) => problems.push(problem),
            }
            self.current = (self.current + 1) % self.addresses.len();
        }
        Err(problems.into_iter().min_by_key(Problem::is_silence).unwrap_or(Problem::TwoRegistries))
    }
}
