package dev.onelock;

/** Redis refused: a password, a certificate, an ACL, no memory, or a key of another type. */
public final class RejectedException extends LockException {
    private static final long serialVersionUID = 1L;

    /** Makes one; {@code name} is the lock's, or null. */
    public RejectedException(String message, String name) {
        super(message, name);
    }
}
