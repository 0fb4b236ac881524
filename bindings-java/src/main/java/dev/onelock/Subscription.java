package dev.onelock;

/** A listener's registration. It also ends once its client is closed and holds no lease. */
public interface Subscription extends AutoCloseable {
    /** Stops the listener. A call to it that has begun runs to its end. */
    @Override
    void close();
}
