package dev.onelock;

/**
 * Code that runs under a lease.
 *
 * @param <T> what it returns
 * @param <E> what it may throw, which reaches the caller unwrapped
 */
@FunctionalInterface
public interface Work<T, E extends Throwable> {
    /**
     * Throws {@link InvalidArgumentException} if a result of this type would do its work after the release: a
     * {@code Stream}, an {@code Iterator}, a reactive type such as {@code Mono}, or Kotlin's {@code Flow}. Every result
     * is checked so. A framework can call this to fail sooner, when a method is declared.
     */
    static void checkResultType(Class<?> type) {
        Results.refuseLazy(type, null);
    }

    /** Does the work. */
    T run(Lease lease) throws E;
}
