package dev.onelock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import org.junit.jupiter.api.Test;

class ThreadsTest extends Fixture {
    private final LockClient locks = client();

    @Test
    void callbacks_that_block_or_throw_harm_no_other() throws Exception {
        Semaphore gate = new Semaphore(0);
        closing(() -> gate.release(100));
        Set<String> threads = ConcurrentHashMap.newKeySet();
        Runnable block = () -> {
            threads.add(Thread.currentThread().getName());
            gate.acquireUninterruptibly();
        };
        locks.onEvent(event -> block.run());
        Lease lease = locks.acquire("a", SHORT);
        lease.onLost(loss -> {
            throw new IllegalStateException();
        });
        for (int count = 0; count < 4; count++) {
            lease.onLost(loss -> block.run());
        }
        locks.acquireAsync("a").thenRun(block);
        redis.cmd("DEL", "a");
        eventually("six blocked callbacks", () -> gate.getQueueLength() == 6);
        assertEquals(Collections.singleton("onelock-callback"), threads);

        Lease other = await(locks.acquireAsync("b", SHORT));
        redis.cmd("DEL", "b");
        assertEquals(LostException.Reason.GONE, await(lossOf(other)).reason());
    }

    @Test
    void a_listener_hears_on_after_it_throws_and_until_it_is_closed() throws Exception {
        AtomicInteger heard = new AtomicInteger();
        AtomicInteger heardByAnother = new AtomicInteger();
        Subscription subscription = locks.onEvent(event -> {
            throw new IllegalStateException("event " + heard.incrementAndGet());
        });
        locks.onEvent(event -> heardByAnother.incrementAndGet());
        locks.acquire("a").release();
        eventually("two events", () -> heard.get() == 2);
        subscription.close();
        locks.acquire("a").release();
        eventually("four events", () -> heardByAnother.get() == 4);
        assertEquals(2, heard.get());
    }

    @Test
    void handles_survive_a_close_from_another_thread() throws Exception {
        for (int round = 0; round < 100; round++) {
            LockClient doomed = client();
            Lease lease = doomed.acquire("a");
            Callable<Object> use = () -> {
                while (true) {
                    lease.remaining();
                    doomed.stats();
                    lease.check();
                }
            };
            List<Future<?>> users = Arrays.asList(spawn(use), spawn(use));
            Future<?> rival = spawn(Executors.callable(lease::release));
            doomed.close();
            lease.release();
            await(rival);
            users.forEach(user -> assertFails(LostException.class, user));
        }
        assertNothingIsLeft(locks);
    }

    @Test
    void a_collected_lease_is_reported_and_not_released() throws Exception {
        Set<Event.Kind> seen = ConcurrentHashMap.newKeySet();
        locks.onEvent(event -> seen.add(event.kind()));
        String token = locks.acquire("a").token();
        eventually("a warning", () -> {
            System.gc();
            return seen.contains(Event.Kind.LEAKED);
        });
        assertTrue(locks.release("a", token));
    }

    @Test
    void names_keep_every_character() throws Exception {
        String name = "nul\0 caf\u00e9 \ud83d\udd12" + new String(new char[60_000]);
        try (Lease lease = locks.acquire(name, DEFAULTS.token(name))) {
            assertEquals(name, locks.inspect(name).holder().get().token());
        }
    }

    @Test
    void virtual_threads_are_not_pinned_while_they_wait() throws Exception {
        assertEndsQuietly(jvm(System.getenv("ONELOCK_JDK25"), ThreadsTest.class, "waitOnOneCarrier",
                "-Djdk.virtualThreadScheduler.parallelism=1", "-Djdk.virtualThreadScheduler.maxPoolSize=1"));
        assertEquals(Collections.emptyList(), redis.leftovers());
    }

    /** With one carrier, a second waiter can join the line only if the first has let go of it. */
    static void waitOnOneCarrier(String url) throws Exception {
        ExecutorService virtual =
                (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        LockClient locks = LockClient.create(url);
        Lease first = locks.acquire("a");
        Lock lock = locks.reentrant("a");
        List<Future<?>> waiters = new ArrayList<>();
        for (int count = 0; count < 500; count++) {
            waiters.add(virtual.submit(() -> locks.withLock("a", DEFAULTS.waitForever(), Lease::fence)));
            virtual.execute(() -> {
                lock.lock();
                lock.unlock();
            });
        }
        awaitWaiters(locks, "a", 1000);
        assertFails(BusyException.class, virtual.submit(() -> locks.acquire("a", DEFAULTS.maxWait(Duration.ZERO))));
        waiters.subList(0, 100).forEach(waiter -> waiter.cancel(true));
        awaitWaiters(locks, "a", 900);
        first.release();
        waiters.subList(100, 300).forEach(waiter -> waiter.cancel(true));
        virtual.shutdown();
        assertTrue(virtual.awaitTermination(60, TimeUnit.SECONDS));
        assertTrue(locks.stats().acquired() > 700);
        eventually("no lease", () -> locks.stats().held() == 0 && !locks.inspect("a").holder().isPresent());
    }
}
