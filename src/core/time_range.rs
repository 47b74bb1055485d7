//! From a comparison of times to the keys that can satisfy it.

/// The numbers are btree's strategies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Before = 1,
    UpTo = 2,
    At = 3,
    From = 4,
    After = 5,
}
use Comparison::*;

impl Comparison {
    pub fn from_strategy(strategy: i32) -> Option<Self> {
        [Before, UpTo, At, From, After].into_iter().find(|&it| it as i32 == strategy)
    }

    /// The same comparison with its sides swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Before => After,
            UpTo => From,
            At => At,
            From => UpTo,
            After => Before,
        }
    }

    /// The one-sided comparisons that this one implies.
    pub fn ends(self) -> impl Iterator<Item = Self> {
        let ends = if self == At { [Some(From), Some(UpTo)] } else { [Some(self), None] };
        ends.into_iter().flatten()
    }

    /// How a key compares with the bound of this end: a tick holds many keys.
    pub fn inclusive(self) -> Self {
        match self {
            Before => UpTo,
            After => From,
            other => other,
        }
    }
}
