package dev.onelock;

/** The lease ended before its holder released it. */
public final class LostException extends LockException {
    private static final long serialVersionUID = 1L;

    /** Why the lease ended. */
    private final Reason reason;

    /** Makes one; {@code name} is the lock's. */
    public LostException(String message, String name, Reason reason) {
        super(message, name);
        this.reason = reason;
    }

    /** Why the lease ended. */
    public Reason reason() {
        return reason;
    }

    /** The ways in which a lease ends. */
    public enum Reason {
        /** Its time ran out. */
        EXPIRED,
        /** Redis could not be reached before the deadline. */
        UNREACHABLE,
        /** The key was deleted or replaced. */
        GONE,
        /** An operator revoked it. */
        REVOKED,
        /** It reached its {@code maxHold}. */
        MAX_HOLD,
        /** It was used after its release. */
        RELEASED,
        /** It belongs to the parent of this process. */
        FORKED
    }
}
