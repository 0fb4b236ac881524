package dev.onelock;

/** The client was closed. */
public final class ClosedException extends LockException {
    private static final long serialVersionUID = 1L;

    /** Makes one; {@code name} is the lock's, or null. */
    public ClosedException(String message, String name) {
        super(message, name);
    }
}
