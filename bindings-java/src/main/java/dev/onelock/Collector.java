package dev.onelock;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * The daemon thread that does the I/O of requests that no thread blocks on. It runs no user code, and it ends when it
 * has nothing to wait for, so that the class loader can be unloaded.
 */
final class Collector {
    private static final Map<Long, Consumer<Reply>> PENDING = new ConcurrentHashMap<>();
    private static final AtomicLong IDS = new AtomicLong();
    private static final AtomicBoolean RUNNING = new AtomicBoolean();

    private Collector() {
    }

    /** Starts a request and returns its id. A reply that is there at once is handled on this thread. */
    static long start(Request request, Executor executor, Consumer<Reply> handler) {
        long id = expect(reply -> executor.execute(() -> handler.accept(reply)));
        byte[] reply;
        try {
            reply = Native.start(id, request.bytes(), request.owner);
        } catch (RuntimeException | Error failure) {
            forget(id);
            throw failure;
        }
        if (reply != null) {
            forget(id);
            handler.accept(new Reply(reply));
        }
        return id;
    }

    /** Withdraws a request. If it is too late for that, the handler still gets the reply. */
    static void cancel(long id) {
        if (PENDING.containsKey(id) && Native.cancel(id)) {
            forget(id);
        }
    }

    /** Keeps the thread between one request and the next, until the returned id is given to {@link #forget}. */
    static long retain() {
        return expect(reply -> { });
    }

    static void forget(long id) {
        PENDING.remove(id);
        if (PENDING.isEmpty()) {
            Native.wake();
        }
    }

    private static long expect(Consumer<Reply> handler) {
        long id = IDS.incrementAndGet();
        PENDING.put(id, handler);
        if (!RUNNING.get()) {
            launch();
        }
        return id;
    }

    private static void launch() {
        if (RUNNING.compareAndSet(false, true)) {
            try {
                Callbacks.daemon("onelock-collector", Collector::run).start();
            } catch (OutOfMemoryError noThread) {
                RUNNING.set(false);
                throw noThread;
            }
        }
    }

    private static void run() {
        Thread cleaner = Callbacks.daemon("onelock-cleaner", Handle::freeUntilInterrupted);
        try {
            cleaner.start();
            while (!PENDING.isEmpty()) {
                Reply finished = new Reply(Native.collect());
                while (finished.hasMore()) {
                    PENDING.remove(finished.integer()).accept(finished.nested());
                }
            }
        } finally {
            cleaner.interrupt();
            RUNNING.set(false);
            if (!PENDING.isEmpty()) {
                launch();
            }
        }
    }
}
