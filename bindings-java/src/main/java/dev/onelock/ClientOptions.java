package dev.onelock;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;

/** What a URL carries badly. Immutable: each method returns a changed copy. */
public final class ClientOptions extends Options<ClientOptions.Key> {
    private static final ClientOptions DEFAULTS = new ClientOptions(new Object[Key.values().length]);

    private ClientOptions(Object[] values) {
        super(values);
    }

    /** The options with nothing set. */
    public static ClientOptions defaults() {
        return DEFAULTS;
    }

    /** Put before every key and channel. */
    public ClientOptions prefix(String prefix) {
        return with(Key.PREFIX, Objects.requireNonNull(prefix, "prefix"));
    }

    /** How long Redis may stay silent before a call fails as unavailable. 5 s by default. */
    public ClientOptions timeout(Duration timeout) {
        return with(Key.TIMEOUT, Objects.requireNonNull(timeout, "timeout"));
    }

    /** The ACL user, in place of the URL's. */
    public ClientOptions username(String username) {
        return with(Key.USERNAME, Objects.requireNonNull(username, "username"));
    }

    /** The password, in place of the URL's. */
    public ClientOptions password(String password) {
        return with(Key.PASSWORD, Objects.requireNonNull(password, "password"));
    }

    /** The ACL user for the Sentinels. */
    public ClientOptions sentinelUsername(String sentinelUsername) {
        return with(Key.SENTINEL_USERNAME, Objects.requireNonNull(sentinelUsername, "sentinelUsername"));
    }

    /** The password for the Sentinels. */
    public ClientOptions sentinelPassword(String sentinelPassword) {
        return with(Key.SENTINEL_PASSWORD, Objects.requireNonNull(sentinelPassword, "sentinelPassword"));
    }

    /** A PEM file of the authorities to trust, in place of the system's. */
    public ClientOptions tlsCa(Path file) {
        return with(Key.TLS_CA, Objects.requireNonNull(file, "file"));
    }

    /** As {@link #tlsCa}, from PEM text. */
    public ClientOptions tlsCaPem(String pem) {
        return with(Key.TLS_CA, Objects.requireNonNull(pem, "pem"));
    }

    /** A PEM file of the client's certificate chain. */
    public ClientOptions tlsCert(Path file) {
        return with(Key.TLS_CERT, Objects.requireNonNull(file, "file"));
    }

    /** As {@link #tlsCert}, from PEM text. */
    public ClientOptions tlsCertPem(String pem) {
        return with(Key.TLS_CERT, Objects.requireNonNull(pem, "pem"));
    }

    /** A PEM file of the client's private key. */
    public ClientOptions tlsKey(Path file) {
        return with(Key.TLS_KEY, Objects.requireNonNull(file, "file"));
    }

    /** As {@link #tlsKey}, from PEM text. */
    public ClientOptions tlsKeyPem(String pem) {
        return with(Key.TLS_KEY, Objects.requireNonNull(pem, "pem"));
    }

    /** How many replicas must have a grant; 0 is none. By default the deployment's state decides. */
    public ClientOptions replicas(int replicas) {
        return with(Key.REPLICAS, replicas);
    }

    private ClientOptions with(Key key, Object value) {
        return new ClientOptions(copyWith(key, value));
    }

    /** In the order in which the native library reads them. */
    enum Key {
        PREFIX, TIMEOUT, USERNAME, PASSWORD, SENTINEL_USERNAME, SENTINEL_PASSWORD, TLS_CA, TLS_CERT, TLS_KEY, REPLICAS
    }
}
