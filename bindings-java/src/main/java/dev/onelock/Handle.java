package dev.onelock;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The number of a native object, which is freed when its Java owner is collected. Numbers are never reused. */
final class Handle extends PhantomReference<Object> {
    private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();
    private static final Set<Handle> LIVE = ConcurrentHashMap.newKeySet();

    final long id;

    Handle(Object owner, long id) {
        super(owner, COLLECTED);
        this.id = id;
        LIVE.add(this);
    }

    /** For when the native side has freed the object itself. */
    void forget() {
        LIVE.remove(this);
        clear();
    }

    static void freeUntilInterrupted() {
        try {
            while (true) {
                Handle handle = (Handle) COLLECTED.remove();
                handle.forget();
                Calls.free(handle.id);
            }
        } catch (InterruptedException lastClientClosed) {
            Thread.currentThread().interrupt();
        }
    }
}
