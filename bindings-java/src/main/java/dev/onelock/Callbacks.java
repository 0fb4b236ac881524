package dev.onelock;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs users' code. While tasks are queued one more thread is always on its way, so a task that blocks delays no
 * other, and yet a burst of quick tasks does not get a thread each.
 */
final class Callbacks {
    private static final Queue<Runnable> TASKS = new ConcurrentLinkedQueue<>();
    private static final AtomicBoolean SUMMONED = new AtomicBoolean();
    private static final Executor THREADS = new ThreadPoolExecutor(0, Integer.MAX_VALUE, 1, TimeUnit.SECONDS,
            new SynchronousQueue<>(), task -> daemon("onelock-callback", task));

    private Callbacks() {
    }

    static void execute(Runnable task) {
        TASKS.add(task);
        summon();
    }

    /** Runs a user's callback here, and logs what it throws. */
    static void guard(Runnable callback) {
        try {
            callback.run();
        } catch (Throwable failure) {
            Log.INSTANCE.warn("a callback threw", failure);
        }
    }

    static Thread daemon(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        // The thread is shared, and must not keep the loader of whichever application happened to start it.
        thread.setContextClassLoader(Callbacks.class.getClassLoader());
        return thread;
    }

    private static void summon() {
        if (!TASKS.isEmpty() && SUMMONED.compareAndSet(false, true)) {
            try {
                THREADS.execute(Callbacks::drain);
            } catch (OutOfMemoryError noThread) {
                // The tasks stay queued for a thread that finishes, or for the next summons.
                SUMMONED.set(false);
            }
        }
    }

    private static void drain() {
        SUMMONED.set(false);
        for (Runnable task = TASKS.poll(); task != null; task = TASKS.poll()) {
            summon();
            guard(task);
            // One task's interrupt is not the next one's.
            Thread.interrupted();
        }
    }
}
