package dev.onelock;

/** Redis did not answer, or replicas did not acknowledge, in time. */
public final class UnavailableException extends LockException {
    private static final long serialVersionUID = 1L;

    /** Makes one; {@code name} is the lock's, or null. */
    public UnavailableException(String message, String name) {
        super(message, name);
    }
}
