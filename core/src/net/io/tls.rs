//! TLS settings, from the system's roots or the user's own certificates.

use std::{fmt, sync::Arc};

use rustls::{
    ClientConfig, ClientConnection, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
};

use super::{Failure, FailureKind};
use crate::base::{Pem, config::Config, sync::Mutex};

#[derive(Default)]
pub(super) struct Tls {
    system_roots: Mutex<Option<Arc<RootCertStore>>>,
}

impl Tls {
    /// The user's files are read for each connection, so that renewed certificates are picked up.
    pub(super) fn session(&self, config: &Config, host: &str) -> Result<ClientConnection, Failure> {
        let roots = match &config.tls_ca {
            Some(pem) => roots(read("tls_ca", pem)?),
            None => {
                let load = || roots(rustls_native_certs::load_native_certs().certs);
                self.system_roots.lock().get_or_insert_with(load).clone()
            }
        };
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is small and cross-compiles anywhere")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(|error| unusable("TLS", error))?
            .with_root_certificates(roots);
        let settings = match &config.tls_identity {
            Some((chain, key)) => builder
                .with_client_auth_cert(
                    read::<CertificateDer>("tls_cert", chain)?,
                    read::<PrivateKeyDer>("tls_key", key)?.remove(0),
                )
                .map_err(|error| unusable("tls_key", error))?,
            None => builder.with_no_client_auth(),
        };
        let name = ServerName::try_from(host.to_owned()).map_err(|error| unusable("the host name", error))?;
        ClientConnection::new(settings.into(), name).map_err(|error| unusable("TLS", error))
    }
}

fn roots(certificates: Vec<CertificateDer<'static>>) -> Arc<RootCertStore> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(certificates);
    store.into()
}

/// One or more items. Messages leave out the path and the text, since a key may have been passed as either.
fn read<T: PemObject>(what: &str, pem: &Pem) -> Result<Vec<T>, Failure> {
    let text = match pem {
        Pem::File(path) => &std::fs::read(path).map_err(|error| unusable(what, format_args!("its file: {error}")))?,
        Pem::Text(text) => text,
    };
    let items = T::pem_slice_iter(text).collect::<Result<Vec<_>, _>>().ok().filter(|items| !items.is_empty());
    items.ok_or_else(|| unusable(what, "it holds no PEM section of the right kind"))
}

fn unusable(what: &str, cause: impl fmt::Display) -> Failure {
    Failure::new(FailureKind::Invalid, format_args!("{what} cannot be used: {cause}"))
}
