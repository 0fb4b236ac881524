package dev.onelock;

import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.function.Function;

/** Fits the engine's count of levels to {@link java.util.concurrent.locks.Lock}, with the thread as the owner. */
final class NativeLock implements DistributedLock {
    private static final long AS_GOOD_AS_FOREVER_MS = TimeUnit.DAYS.toMillis(3650);

    private final NativeClient client;
    private final String name;
    private final LockOptions options;

    NativeLock(NativeClient client, String name, LockOptions options) {
        this.client = client;
        this.name = name;
        this.options = options;
    }

    @Override
    public void lock() {
        if (!reenter()) {
            enter(Calls.block(take(Op.LOCK, null), this::grant));
        }
    }

    @Override
    public void lockInterruptibly() throws InterruptedException {
        lockWithin(null);
    }

    @Override
    public boolean tryLock() {
        return reenter() || enter(Calls.block(take(Op.TRY_LOCK, 0.0), this::grant));
    }

    @Override
    public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
        // Callers pass what is left of a deadline, or Long.MAX_VALUE, and Lock accepts both.
        long millis = Math.max(unit.toMillis(time), 0);
        try {
            lockWithin(millis > AS_GOOD_AS_FOREVER_MS ? Double.POSITIVE_INFINITY : millis);
            return true;
        } catch (BusyException busy) {
            return false;
        }
    }

    @Override
    public void unlock() {
        try {
            Calls.block(request(Op.LEAVE), Function.identity());
        } catch (InvalidArgumentException notTheOwner) {
            throw new IllegalMonitorStateException(notTheOwner.getMessage());
        }
    }

    @Override
    public Condition newCondition() {
        throw new UnsupportedOperationException("a Redis lock has no conditions");
    }

    @Override
    public int getHoldCount() {
        return (int) Calls.now(request(Op.DEPTH)).integer();
    }

    @Override
    public boolean isHeldByCurrentThread() {
        return Calls.now(request(Op.HELD_BY)).flag();
    }

    @Override
    public Optional<Lease> lease() {
        return Optional.ofNullable(grant(Calls.now(request(Op.ENTERED_LEASE))));
    }

    @Override
    public String toString() {
        return "DistributedLock[name=" + name + "]";
    }

    private void lockWithin(Double millis) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        if (!reenter()) {
            enter(Calls.interruptibly(take(Op.LOCK, millis), this::grant));
        }
    }

    private boolean reenter() {
        return Calls.now(request(Op.REENTER)).flag();
    }

    /** {@code millis} is the call's own limit, or null. */
    private Request take(Op op, Double millis) {
        return client.request(op, name).options(options).value(millis);
    }

    private NativeLease grant(Reply reply) {
        return reply.grant(name);
    }

    /** Hands the lease, if there is one, to the engine's count of levels. */
    private boolean enter(NativeLease lease) {
        if (lease != null) {
            lease.handle.forget();
            Calls.now(request(Op.ENTER).integer(lease.handle.id));
        }
        return lease != null;
    }

    private Request request(Op op) {
        return client.request(op, name).integer(Thread.currentThread().getId());
    }
}
