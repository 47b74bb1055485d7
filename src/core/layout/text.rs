//! A layout as text: a preset's name or a JSON object.

use super::{Layout, PRESETS};
use crate::text::{excerpt, printable, trim};
use crate::{Error, Result};
use std::{fmt, str::FromStr};

const MAX_JSON_BYTES: usize = 1024;

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = trim(text);
        if !text.starts_with('{') {
            let preset = PRESETS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
            return preset.map(|(_, it)| *it).ok_or_else(|| Error::UnknownPreset {
                name: excerpt(text),
                presets: PRESETS.map(|(name, _)| name).join(", "),
            });
        }
        if text.len() > MAX_JSON_BYTES {
            return Err(Error::LayoutSyntax(format!("it is over {MAX_JSON_BYTES} bytes long")));
        }
        match serde_json::from_str(&text.to_ascii_lowercase()) {
            Ok(spec) => Layout::new(spec),
            Err(error) => Err(Error::LayoutSyntax(printable(&error.to_string(), 200))),
        }
    }
}

/// Whether a layout's text has all seven fields, as what we print has. That may be stored anywhere.
pub fn is_written_in_full(text: &str) -> bool {
    text.matches(':').count() == 7
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match PRESETS.iter().find(|(_, preset)| preset == self) {
            Some((name, _)) => f.write_str(name),
            None => f.write_str(&serde_json::to_string(&self.spec()).map_err(|_| fmt::Error)?),
        }
    }
}
