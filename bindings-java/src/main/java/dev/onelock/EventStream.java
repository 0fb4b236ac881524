package dev.onelock;

import java.util.function.Consumer;

/** Feeds a listener one batch of events after another. It does not keep its client from being collected. */
final class EventStream implements Subscription {
    private final long handle;
    private final long retained = Collector.retain();
    private final Consumer<? super Event> listener;
    private volatile boolean closed;

    EventStream(long handle, Consumer<? super Event> listener) {
        this.handle = handle;
        this.listener = listener;
    }

    Subscription start() {
        Collector.start(new Request(Op.NEXT_EVENTS, handle, null), Runnable::run,
                batch -> Callbacks.execute(() -> deliver(batch)));
        return this;
    }

    @Override
    public void close() {
        closed = true;
        Calls.now(new Request(Op.CLOSE_EVENTS, handle, null));
    }

    private void deliver(Reply batch) {
        if (!batch.hasMore()) {
            Calls.free(handle);
            Collector.forget(retained);
            return;
        }
        while (batch.hasMore() && !closed) {
            Event event = new Event(batch);
            Callbacks.guard(() -> listener.accept(event));
        }
        start();
    }
}
