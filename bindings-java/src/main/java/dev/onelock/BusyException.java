package dev.onelock;

/** Someone else held the lock for the whole wait. */
public final class BusyException extends LockException {
    private static final long serialVersionUID = 1L;

    /** Makes one; {@code name} is the lock's, or null. */
    public BusyException(String message, String name) {
        super(message, name);
    }
}
