//! The lists in `snowflake_id.etcd_endpoints` and `zookeeper_hosts`, and the path in `zookeeper_prefix`.
//!
//! Each error is a sentence that names what is bad.

use crate::text::{excerpt, trim};

const MAX_LIST_BYTES: usize = 4096;

type Parsed<T> = Result<T, String>;

/// Base URLs without a final slash.
pub fn parse_endpoints(text: &str) -> Parsed<Vec<String>> {
    parse_list(text, parse_endpoint)
}

/// Each is a host, with a port unless that is 2181.
pub fn parse_hosts(text: &str) -> Parsed<Vec<String>> {
    parse_list(text, |item| {
        let url = parse_endpoint(&format!("http://{item}")).ok().filter(|_| !item.contains('/'));
        // It may hold a password.
        let shown = excerpt(item.rsplit('@').next().unwrap_or_default());
        url.map(|_| item.to_ascii_lowercase())
            .ok_or_else(|| format!("\"{shown}\" is not a plain address like host:2181."))
    })
}

/// An absolute path without a final slash.
pub fn parse_node_path(text: &str) -> Parsed<String> {
    let path = trim(text).trim_end_matches('/');
    let is_name = |name: &str| {
        !matches!(name, "" | "." | "..")
            && name.bytes().all(|it| it == b' ' || it.is_ascii_graphic())
    };
    match path.strip_prefix('/') {
        Some(names) if path.len() <= MAX_LIST_BYTES && names.split('/').all(is_name) => {
            Ok(path.into())
        }
        _ => Err(format!("\"{}\" is not a path like /snowflake_id.", excerpt(text))),
    }
}

fn parse_list(text: &str, parse_item: fn(&str) -> Parsed<String>) -> Parsed<Vec<String>> {
    if text.len() > MAX_LIST_BYTES {
        return Err(format!("The list is over {MAX_LIST_BYTES} bytes long."));
    }
    if trim(text).is_empty() {
        return Ok(Vec::new());
    }
    text.split(',').map(|item| parse_item(trim(item))).collect()
}

fn parse_endpoint(item: &str) -> Parsed<String> {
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
