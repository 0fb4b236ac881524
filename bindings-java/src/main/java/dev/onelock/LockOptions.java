package dev.onelock;

import java.time.Duration;
import java.util.Objects;

/** How to take and hold a lock. Immutable: each method returns a changed copy. */
public final class LockOptions extends Options<LockOptions.Key> {
    private static final LockOptions DEFAULTS = new LockOptions(new Object[Key.values().length]);

    private LockOptions(Object[] values) {
        super(values);
    }

    /** The options with nothing set. */
    public static LockOptions defaults() {
        return DEFAULTS;
    }

    /** The expiry in Redis: how long a crashed holder blocks the others. 30 s by default. */
    public LockOptions ttl(Duration ttl) {
        return with(Key.TTL, Objects.requireNonNull(ttl, "ttl"));
    }

    /** The longest wait for the lock; zero is one attempt. 30 s by default. */
    public LockOptions maxWait(Duration maxWait) {
        return with(Key.WAIT, Objects.requireNonNull(maxWait, "maxWait"));
    }

    /** Waits with no limit. */
    public LockOptions waitForever() {
        return with(Key.WAIT, Double.POSITIVE_INFINITY);
    }

    /** Tries this many times, in place of waiting in line. */
    public LockOptions attempts(int attempts) {
        return with(Key.ATTEMPTS, attempts);
    }

    /** The pause between {@link #attempts}. */
    public LockOptions retryDelay(Duration retryDelay) {
        return with(Key.RETRY_DELAY, Objects.requireNonNull(retryDelay, "retryDelay"));
    }

    /** Whether to renew in the background until released. On by default. */
    public LockOptions renew(boolean renew) {
        return with(Key.RENEW, renew);
    }

    /** Ends the lease this long after the grant, so that a stuck holder lets go. */
    public LockOptions maxHold(Duration maxHold) {
        return with(Key.MAX_HOLD, Objects.requireNonNull(maxHold, "maxHold"));
    }

    /** Keeps the lock taken at least this long after the grant, even if it is released sooner. */
    public LockOptions minHold(Duration minHold) {
        return with(Key.MIN_HOLD, Objects.requireNonNull(minHold, "minHold"));
    }

    /** Stores the caller's own request id, in place of a generated token. */
    public LockOptions token(String token) {
        return with(Key.TOKEN, Objects.requireNonNull(token, "token"));
    }

    /** Whether a release waits for Redis's reply. On by default; off saves a round trip. */
    public LockOptions awaitRelease(boolean awaitRelease) {
        return with(Key.AWAIT_RELEASE, awaitRelease);
    }

    /** Throws {@link InvalidArgumentException} if these options cannot be used on {@code name}. No I/O. */
    public void check(String name) {
        Calls.now(new Request(Op.CHECK_OPTIONS).text(name, "name").options(this));
    }

    LockOptions withoutAttempts() {
        return with(Key.ATTEMPTS, null).with(Key.RETRY_DELAY, null);
    }

    private LockOptions with(Key key, Object value) {
        return new LockOptions(copyWith(key, value));
    }

    /** In the order in which the native library reads them. */
    enum Key {
        TTL, WAIT, ATTEMPTS, RETRY_DELAY, RENEW, MAX_HOLD, MIN_HOLD, TOKEN, AWAIT_RELEASE
    }
}
