package dev.onelock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ReentrantTest extends Fixture {
    private final LockClient locks = client();
    private final DistributedLock lock = locks.reentrant("a");

    @Test
    void only_the_outermost_level_talks_to_redis() throws Exception {
        lock.lock();
        redis.ask("freeze");
        locks.reentrant("a").lock();
        assertTrue(lock.tryLock() && lock.tryLock(0, TimeUnit.SECONDS));
        assertEquals(4, lock.getHoldCount());
        for (int level = 0; level < 3; level++) {
            lock.unlock();
        }
        redis.ask("thaw");
        assertTrue(lock.isHeldByCurrentThread());
        assertEquals("str " + lock.lease().get().token(), redis.cmd("GET", "a"));
        locks.reentrant("a").unlock();
        assertFalse(redis.has("a") || lock.isHeldByCurrentThread());
        assertThrows(IllegalMonitorStateException.class, lock::unlock);
    }

    @Test
    void another_thread_can_neither_enter_nor_unlock() throws Exception {
        lock.lock();
        assertFalse(await(spawn(() -> lock.tryLock() || lock.tryLock(-1, TimeUnit.SECONDS)
                || lock.tryLock(10, TimeUnit.NANOSECONDS) || lock.tryLock(50, TimeUnit.MILLISECONDS))));
        assertFails(IllegalMonitorStateException.class, spawn(Executors.callable(lock::unlock)));
        Future<Boolean> patient = spawn(() -> lock.tryLock(Long.MAX_VALUE, TimeUnit.MILLISECONDS));
        awaitWaiters(locks, "a", 1);
        lock.unlock();
        assertTrue(await(patient));
    }

    @Test
    void a_loss_surfaces_at_the_outermost_unlock() {
        lock.lock();
        lock.lock();
        redis.cmd("DEL", "a");
        lock.unlock();
        assertThrows(LostException.class, lock::unlock);
        assertEquals(0, lock.getHoldCount());
    }

    @Test
    void lock_outlasts_an_interrupt_and_keeps_the_flag() throws Exception {
        lock.lock();
        Future<Boolean> flagged = spawn(() -> {
            Thread.currentThread().interrupt();
            assertThrows(InterruptedException.class, lock::lockInterruptibly);
            Thread.currentThread().interrupt();
            lock.lock();
            lock.unlock();
            return Thread.interrupted();
        });
        awaitWaiters(locks, "a", 1);
        lock.unlock();
        assertTrue(await(flagged));
        assertNothingIsLeft(locks);
    }
}
