package dev.onelock.spring;

import dev.onelock.ClientOptions;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.util.Base64;
import java.util.Collections;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.util.Assert;

/** Turns an SSL bundle into PEM text for the client. Only loaded where Spring Boot has bundles. */
final class SslBundleOptions {
    private static final int PEM_LINE_LENGTH = 64;

    private SslBundleOptions() {
    }

    static Object find(BeanFactory beans, String name) {
        return beans.getBean(SslBundles.class).getBundle(name);
    }

    static ClientOptions apply(Object sslBundle, ClientOptions options) {
        SslBundle bundle = (SslBundle) sslBundle;
        try {
            return withIdentity(bundle, withTrust(bundle.getStores().getTrustStore(), options));
        } catch (GeneralSecurityException unreadable) {
            throw new IllegalStateException("Cannot read the Redis SSL bundle: " + unreadable.getMessage(), unreadable);
        }
    }

    private static ClientOptions withTrust(KeyStore store, ClientOptions options) throws GeneralSecurityException {
        if (store == null) {
            return options;
        }
        StringBuilder trusted = new StringBuilder();
        for (String alias : Collections.list(store.aliases())) {
            trusted.append(pem(store.getCertificate(alias)));
        }
        return options.tlsCaPem(trusted.toString());
    }

    private static ClientOptions withIdentity(SslBundle bundle, ClientOptions options) throws GeneralSecurityException {
        KeyStore store = bundle.getStores().getKeyStore();
        if (store == null) {
            return options;
        }
        String wanted = bundle.getKey().getAlias();
        String password = bundle.getKey().getPassword() != null
                ? bundle.getKey().getPassword() : bundle.getStores().getKeyStorePassword();
        for (String alias : wanted == null ? Collections.list(store.aliases()) : Collections.singletonList(wanted)) {
            if (store.isKeyEntry(alias)) {
                byte[] key = store.getKey(alias, password == null ? null : password.toCharArray()).getEncoded();
                Assert.state(key != null, "The key of the Redis SSL bundle cannot be exported; set onelock.url");
                return options.tlsCertPem(pem(store.getCertificateChain(alias))).tlsKeyPem(pem("PRIVATE KEY", key));
            }
        }
        return options;
    }

    private static String pem(Certificate... certificates) throws GeneralSecurityException {
        StringBuilder text = new StringBuilder();
        for (Certificate certificate : certificates) {
            text.append(pem("CERTIFICATE", certificate.getEncoded()));
        }
        return text.toString();
    }

    private static String pem(String label, byte[] der) {
        String body = Base64.getMimeEncoder(PEM_LINE_LENGTH, new byte[] {'\n'}).encodeToString(der);
        return "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----\n";
    }
}
