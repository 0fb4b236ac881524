package dev.onelock;

import java.util.Optional;
import java.util.concurrent.locks.Lock;

/**
 * A lock that a thread may take again while it holds it. Objects for one name from one client share their levels.
 *
 * <p>Only the outermost level talks to Redis. After a loss, its {@link #unlock} throws {@link LostException}, and so
 * does each way to lock again, which adds no level. {@link #lock} waits for ever unless the options have a
 * {@code maxWait} or {@code attempts}; then it may throw {@link BusyException}. {@link #newCondition} is not supported.
 */
public interface DistributedLock extends Lock {
    /** How many times this thread has locked without unlocking. */
    int getHoldCount();

    /** Whether this thread has locked it, and the lease is still held. */
    boolean isHeldByCurrentThread();

    /** This thread's lease, for its fence and loss signal. */
    Optional<Lease> lease();
}
