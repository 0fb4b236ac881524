package dev.onelock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CancellationTest extends Fixture {
    private static final int THREADS = 8;
    private static final int ROUNDS = Integer.getInteger("onelock.cancels", 2000) / THREADS;

    private final LockClient locks = client();

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void an_interrupt_ends_a_wait(boolean grantFollows) throws Exception {
        try (Lease lease = locks.acquire("a")) {
            FutureTask<Lease> wait = new FutureTask<>(() -> locks.acquire("a", DEFAULTS.waitForever()));
            Thread waiter = new Thread(wait);
            waiter.start();
            awaitWaiters(locks, "a", 1);
            waiter.interrupt();
            if (grantFollows) {
                lease.release();
            }
            assertFails(InterruptedException.class, wait);
        }
        assertNothingIsLeft(locks);
    }

    @Test
    void an_interrupted_thread_still_releases() throws Exception {
        locks.withLock("a", lease -> {
            Thread.currentThread().interrupt();
            return null;
        });
        assertTrue(Thread.interrupted());
        assertFalse(redis.has("a"));
    }

    @Test
    void a_future_that_its_user_completes_withdraws_the_request() throws Exception {
        try (Lease lease = locks.acquire("a")) {
            CompletableFuture<Lease> waiter = locks.acquireAsync("a", DEFAULTS.waitForever());
            awaitWaiters(locks, "a", 1);
            waiter.completeExceptionally(new IOException("as orTimeout does"));
            awaitWaiters(locks, "a", 0);
        }
    }

    @Test
    void cancelling_a_running_block_does_not_free_its_lock() throws Exception {
        CompletableFuture<Void> work = new CompletableFuture<>();
        CompletableFuture<Lease> started = new CompletableFuture<>();
        CompletableFuture<Void> result = locks.withLockAsync("a", lease -> {
            started.complete(lease);
            return work;
        });
        Lease lease = await(started);
        assertTrue(result.cancel(true));
        assertTrue(lease.held());
        work.complete(null);
        assertNothingIsLeft(locks);
    }

    @Test
    void the_lock_lasts_until_a_returned_future_settles() throws Exception {
        CompletableFuture<Void> stage = new CompletableFuture<>();
        FutureTask<Void> task = new FutureTask<>(() -> null);
        Future<?> first = spawn(() -> locks.runOnce("stage", Schedule.every(HOUR), DEFAULTS, lease -> stage));
        Future<?> second = spawn(() -> locks.withLock("task", lease -> task));
        eventually("both grants", () -> locks.stats().acquired() == 2);
        LockOptions briefly = DEFAULTS.maxWait(Duration.ofMillis(300));
        assertThrows(BusyException.class, () -> locks.acquire("stage", briefly));
        assertThrows(BusyException.class, () -> locks.acquire("task", briefly));
        stage.completeExceptionally(new IOException());
        task.run();
        await(first);
        await(second);
        assertFalse(redis.has("stage") || redis.has("task"));
        assertEquals(Outcome.FAILED, locks.inspect("stage").lastRun().get().outcome());
    }

    @Test
    void thousands_of_cancelled_futures_leave_nothing() throws Exception {
        AtomicInteger cancelled = new AtomicInteger();
        inParallel(random -> {
            String name = "lock" + random.nextInt(4);
            CompletableFuture<?> future = random.nextBoolean() ? locks.acquireAsync(name)
                    : locks.withLockAsync(name, lease -> CompletableFuture.completedFuture(null));
            LockSupport.parkNanos(random.nextInt(1_000_000));
            if (future.cancel(false)) {
                return cancelled.incrementAndGet();
            }
            if (future.join() instanceof Lease) {
                ((Lease) future.join()).releaseAsync().cancel(false);
            }
            return null;
        });
        assertTrue(cancelled.get() > 0);
        assertNothingIsLeft(locks);
    }

    @Test
    void thousands_of_interrupts_leave_nothing() throws Exception {
        ExecutorService pool = Executors.newCachedThreadPool();
        closing(pool::shutdown);
        AtomicInteger interrupted = new AtomicInteger();
        Lease blocker = locks.acquire("lock0");
        inParallel(random -> {
            String name = "lock" + random.nextInt(4);
            Future<?> task = pool.submit(() -> {
                try (Lease lease = locks.acquire(name)) {
                    return lease.fence();
                } catch (InterruptedException interrupt) {
                    return interrupted.incrementAndGet();
                }
            });
            LockSupport.parkNanos(random.nextInt(1_000_000));
            return task.cancel(true);
        });
        blocker.release();
        pool.shutdown();
        assertTrue(pool.awaitTermination(20, TimeUnit.SECONDS) && interrupted.get() > 0);
        assertNothingIsLeft(locks);
    }

    private static void inParallel(Function<Random, ?> round) throws Exception {
        List<Future<?>> threads = new ArrayList<>();
        for (int seed = 0; seed < THREADS; seed++) {
            Random random = new Random(seed);
            threads.add(spawn(() -> Stream.generate(() -> round.apply(random)).limit(ROUNDS).toArray()));
        }
        for (Future<?> thread : threads) {
            thread.get();
        }
    }
}
