//! Certificates and the password, read from their files. No error quotes what a file holds.

use crate::pg::settings::EtcdSettings;
use snowflake_id_core::grant::Problem;
use std::fs::File;
use std::io::Read;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

const MAX_FILE_BYTES: u64 = 1 << 20;

pub fn tls(settings: &EtcdSettings) -> Result<TlsConfig, Problem> {
    let mut tls = TlsConfig::builder();
    if !settings.ca_file.is_empty() {
        let authorities = certificates("etcd_ca_file", &settings.ca_file)?;
        tls = tls.root_certs(RootCerts::new_with_certs(&authorities));
    }
    if !settings.cert_file.is_empty() || !settings.key_file.is_empty() {
        let chain = certificates("etcd_cert_file", &settings.cert_file)?;
        let pem = read("etcd_key_file", &settings.key_file)?;
        let no_key = |_| misconfigured("etcd_key_file", "holds no unencrypted PEM key");
        let key = PrivateKey::from_pem(&pem).map_err(no_key)?;
        check_pair(&chain, &pem)?;
        tls = tls.client_cert(Some(ClientCert::new_with_certs(&chain, key)));
    }
    Ok(tls.build())
}

pub fn password(settings: &EtcdSettings) -> Result<String, Problem> {
    let bytes = read("etcd_password_file", &settings.password_file)?;
    let text = String::from_utf8(bytes)
        .map_err(|_| misconfigured("etcd_password_file", "is not UTF-8"))?;
    // Spaces may be part of a password; what editors add around a line is not.
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}

/// Finds a key that TLS cannot use now, with a clear message, rather than in the handshake.
fn check_pair(chain: &[Certificate], key_pem: &[u8]) -> Result<(), Problem> {
    use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
    let chain = chain.iter().map(|it| it.der().to_vec().into()).collect();
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let key = PrivateKeyDer::from_pem_slice(key_pem).ok();
    let pair = key.and_then(|key| rustls::sign::CertifiedKey::from_der(chain, key, &provider).ok());
    pair.map(drop).ok_or_else(|| misconfigured("etcd_key_file", "is not the certificate's key"))
}

fn certificates(setting: &str, path: &str) -> Result<Vec<Certificate<'static>>, Problem> {
    let pem = read(setting, path)?;
    let found: Vec<Certificate> = parse_pem(&pem)
        .map_while(Result::ok)
        .filter_map(|item| match item {
            PemItem::Certificate(certificate) => Some(certificate),
            _ => None,
        })
        .collect();
    if found.is_empty() {
        Err(misconfigured(setting, "holds no PEM certificate"))
    } else {
        Ok(found)
    }
}

fn read(setting: &str, path: &str) -> Result<Vec<u8>, Problem> {
    if path.is_empty() {
        return Err(misconfigured(setting, "is not set"));
    }
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > MAX_FILE_BYTES => {
            Err(misconfigured(setting, "is over 1 MiB"))
        }
        Ok(_) => Ok(bytes),
        Err(error) => Err(misconfigured(setting, &format!("cannot be read: {}", error.kind()))),
    }
}

fn misconfigured(setting: &str, fault: &str) -> Problem {
    Problem::Misconfigured(format!("snowflake_id.{setting} {fault}"))
}
