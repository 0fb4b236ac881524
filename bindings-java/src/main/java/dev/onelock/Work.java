package dev.onelock;

/**
 * Code that runs under a lease.
 *
 * @param <T> what it returns
 * @param <E> what it may throw, which reaches the caller unwrapped
 */
@FunctionalInterface
public interface Work<T, E extends Throwable> {
    /** Does the work. */
    T run(Lease lease) throws E;
}
