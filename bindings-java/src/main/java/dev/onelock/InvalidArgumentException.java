package dev.onelock;

/** A name, duration, URL or schedule is malformed or past a limit. */
public final class InvalidArgumentException extends LockException {
    private static final long serialVersionUID = 1L;

    /** Makes one; {@code name} is the lock's, or null. */
    public InvalidArgumentException(String message, String name) {
        super(message, name);
    }
}
