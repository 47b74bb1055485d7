//! Certificates and the password, read from their files. No error quotes what a file holds.

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::sign::CertifiedKey;
use snowflake_id_core::lease::Registry;
use snowflake_id_core::lease::problem::{Cause, Problem};
use snowflake_id_core::settings::StoreSettings;
use std::fs::File;
use std::io::Read;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Credentials<'a>(pub &'a StoreSettings);

/// The text of a file, and the certificates in it.
pub struct Certificates {
    pub pem: String,
    pub chain: Vec<CertificateDer<'static>>,
}

impl Credentials<'_> {
    pub fn authorities(&self) -> Result<Certificates, Problem> {
        self.certificates("ca_file", &self.0.ca_file)
    }

    /// The client's certificate, if it has one, and its key as PEM. A pair that TLS cannot use is
    /// found now, with a clear message, rather than in the handshake.
    pub fn identity(&self) -> Result<Option<(Certificates, String)>, Problem> {
        if self.0.cert_file.is_empty() && self.0.key_file.is_empty() {
            return Ok(None);
        }
        let certificates = self.certificates("cert_file", &self.0.cert_file)?;
        let key_pem = self.read("key_file", &self.0.key_file)?;
        let key = PrivateKeyDer::from_pem_slice(key_pem.as_bytes())
            .map_err(|_| self.fault("key_file", "holds no unencrypted PEM key"))?;
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        match CertifiedKey::from_der(certificates.chain.clone(), key, &provider) {
            Ok(_) => Ok(Some((certificates, key_pem))),
            Err(error) if error.to_string().contains("UnsupportedCertVersion") => {
                Err(Problem::Failed(Cause::OldCertificate, self.name("cert_file")))
            }
            Err(rustls::Error::InvalidCertificate(error)) => {
                Err(self.fault("cert_file", &format!("is invalid: {error}")))
            }
            Err(rustls::Error::InconsistentKeys(_)) => {
                Err(self.fault("key_file", "is not the certificate's key"))
            }
            Err(_) => {
                Err(self.fault("key_file", "holds a key of a kind or size that is not supported"))
            }
        }
    }

    pub fn password(&self) -> Result<String, Problem> {
        // Spaces may be part of a password; what editors add around a line is not.
        Ok(self.read("password_file", &self.0.password_file)?.trim_end_matches(['\r', '\n']).into())
    }

    pub fn fault(&self, setting: &str, fault: &str) -> Problem {
        Problem::Misconfigured(format!("{} {fault}", self.name(setting)))
    }

    fn certificates(&self, setting: &str, path: &str) -> Result<Certificates, Problem> {
        let pem = self.read(setting, path)?;
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(pem.as_bytes()).map_while(Result::ok).collect();
        match chain.is_empty() {
            true => Err(self.fault(setting, "holds no PEM certificate")),
            false => Ok(Certificates { pem, chain }),
        }
    }

    fn read(&self, setting: &str, path: &str) -> Result<String, Problem> {
        if path.is_empty() {
            return Err(self.fault(setting, "is not set"));
        }
        let mut bytes = Vec::new();
        let length = File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| self.fault(setting, &format!("cannot be read: {}", error.kind())))?;
        if length as u64 > MAX_FILE_BYTES {
            return Err(self.fault(setting, "is over 1 MiB"));
        }
        Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
    }

    fn name(&self, setting: &str) -> String {
        let store = if self.0.registry == Registry::ZooKeeper { "zookeeper" } else { "etcd" };
        format!("snowflake_id.{store}_{setting}")
    }
}
