//! The list in `snowflake_id.etcd_endpoints`.

use crate::text::{excerpt, trim};

const MAX_LIST_BYTES: usize = 4096;

/// Base URLs without a final slash. The error is a sentence that names the bad item.
pub fn parse_endpoints(text: &str) -> Result<Vec<String>, String> {
    if text.len() > MAX_LIST_BYTES {
        return Err(format!("The list is over {MAX_LIST_BYTES} bytes long."));
    }
    if trim(text).is_empty() {
        return Ok(Vec::new());
    }
    text.split(',').map(|item| parse_endpoint(trim(item))).collect()
}

fn parse_endpoint(item: &str) -> Result<String, String> {
    if item.contains('@') {
        return Err("An endpoint must not hold a user or a password.".into());
    }
    let is_plain = |uri: &http::Uri| {
        let after_host = uri.authority().and_then(|it| it.as_str().strip_prefix(it.host()));
        matches!(uri.scheme_str(), Some("http" | "https"))
            && uri.host().is_some_and(|host| !host.is_empty())
            && (after_host == Some("") || uri.port_u16().is_some())
            && uri.path_and_query().is_none_or(|path| path == "/")
            && !item.contains('#')
    };
    let url = item.to_ascii_lowercase();
    match url.parse() {
        Ok(uri) if is_plain(&uri) => Ok(url.trim_end_matches('/').into()),
        _ => Err(format!("\"{}\" is not a URL like https://host:2379.", excerpt(item))),
    }
}
