package dev.onelock;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;

/** Fits the engine's count of levels to {@link java.util.concurrent.locks.Lock}, with the thread as the owner. */
final class NativeLock implements DistributedLock {
    private static final long AS_GOOD_AS_FOREVER_MS = TimeUnit.DAYS.toMillis(3650);

    private final NativeClient client;
    private final String name;
    private final LockOptions options;

    NativeLock(NativeClient client, String name, LockOptions options) {
        this.client = client;
        this.name = name;
        this.options = options.waitForever();
    }

    @Override
    public void lock() {
        if (!reenter()) {
            enter(Calls.block(client.request(Op.ACQUIRE, name).options(options), reply -> reply.lease(name).get()));
        }
    }

    @Override
    public void lockInterruptibly() throws InterruptedException {
        lockInterruptibly(options);
    }

    @Override
    public boolean tryLock() {
        return reenter() || client.tryAcquire(name, options.maxWait(Duration.ZERO)).map(this::enter).isPresent();
    }

    @Override
    public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
        // Callers pass what is left of a deadline, or Long.MAX_VALUE, and Lock accepts both.
        long millis = Math.max(unit.toMillis(time), 0);
        try {
            lockInterruptibly(millis > AS_GOOD_AS_FOREVER_MS ? options : options.maxWait(Duration.ofMillis(millis)));
            return true;
        } catch (BusyException busy) {
            return false;
        }
    }

    @Override
    public void unlock() {
        boolean outermost;
        try {
            outermost = Calls.now(request(Op.LEAVE)).flag();
        } catch (InvalidArgumentException notTheOwner) {
            throw new IllegalMonitorStateException(notTheOwner.getMessage());
        }
        if (outermost) {
            client.entered.remove(key()).release();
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
        return lease().filter(Lease::held).isPresent();
    }

    @Override
    public Optional<Lease> lease() {
        return Optional.ofNullable(client.entered.get(key()));
    }

    @Override
    public String toString() {
        return "DistributedLock[name=" + name + "]";
    }

    private void lockInterruptibly(LockOptions waiting) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        if (!reenter()) {
            enter(client.acquire(name, waiting));
        }
    }

    private boolean reenter() {
        return Calls.now(request(Op.REENTER)).flag();
    }

    private Lease enter(Lease lease) {
        Calls.now(request(Op.ENTER).integer(((NativeLease) lease).handle.id));
        client.entered.put(key(), lease);
        return lease;
    }

    private Request request(Op op) {
        return client.request(op, name).integer(Thread.currentThread().getId());
    }

    private List<Object> key() {
        return Arrays.asList(name, Thread.currentThread().getId());
    }
}
