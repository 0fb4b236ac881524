use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// A new certificate authority, with a server and a client certificate that it signed, as PEM files.
#[derive(Debug)]
pub struct Certificates {
    folder: TempDir,
}

impl Certificates {
    /// Certificates whose server is `localhost`, `127.0.0.1` and `::1`.
    pub fn for_loopback() -> Self {
        Self::for_hosts(&["localhost", "127.0.0.1", "::1"])
    }

    /// Certificates whose server has these names or addresses.
    pub fn for_hosts(hosts: &[&str]) -> Self {
        Self::generate(hosts).expect("certificates should be written")
    }

    fn generate(hosts: &[&str]) -> Result<Self, Box<dyn std::error::Error>> {
        let folder = TempDir::with_prefix("onelock-tls-")?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, folder.path().display().to_string());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        std::fs::write(folder.path().join("ca.pem"), authority.pem())?;
        for (role, names) in [("server", hosts), ("client", &["client.test"])] {
            let key = KeyPair::generate()?;
            let params = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
            std::fs::write(folder.path().join(format!("{role}.pem")), params.signed_by(&key, &authority)?.pem())?;
            std::fs::write(folder.path().join(format!("{role}.key")), key.serialize_pem())?;
        }
        Ok(Self { folder })
    }

    /// The authority's certificate.
    pub fn ca(&self) -> PathBuf {
        self.file("ca.pem")
    }

    /// The client's certificate.
    pub fn cert(&self) -> PathBuf {
        self.file("client.pem")
    }

    /// The client's private key.
    pub fn key(&self) -> PathBuf {
        self.file("client.key")
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
