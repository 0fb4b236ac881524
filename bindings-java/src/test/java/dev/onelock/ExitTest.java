package dev.onelock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExitTest extends Fixture {
    @ParameterizedTest
    @ValueSource(strings = {"return", "close", "exit", "term"})
    void a_program_that_ends_frees_its_renewing_leases(String way) throws Exception {
        Child child = holding();
        if ("term".equals(way)) {
            terminateHolder();
        } else {
            child.writeLine(way);
        }
        assertTrue(child.process.waitFor(10, TimeUnit.SECONDS));
        assertEquals("", child.rest());
        assertFalse(redis.has("renewing"));
        assertTrue(redis.has("passed on"));
    }

    @Test
    void a_frozen_redis_does_not_hold_up_the_exit() throws Exception {
        Child child = holding();
        redis.ask("freeze");
        child.writeLine("return");
        // Under the client's timeout, with room for a JVM to stop on a busy machine.
        assertTrue(child.process.waitFor(3, TimeUnit.SECONDS));
        assertEndsQuietly(child);
    }

    @Test
    void a_shutdown_hook_keeps_its_lease_and_takes_another() throws Exception {
        Child child = jvm(ExitTest.class, "lockInAHook");
        assertEquals("in the hook", child.readLine());
        assertThrows(BusyException.class, () -> client().acquire("job", DEFAULTS.maxWait(Duration.ofSeconds(3))));
        assertTrue(redis.has("hook"));
        child.writeLine("");
        assertEndsQuietly(child);
        assertEquals(Collections.emptyList(), redis.leftovers());
    }

    @Test
    void an_exit_among_pending_futures_leaves_no_lock() throws Exception {
        assertEndsQuietly(jvm(ExitTest.class, "exitAmongFutures"));
        assertEquals(Collections.emptyList(), redis.leftovers());
    }

    private Child holding() {
        Child child = jvm(ExitTest.class, "holdAndEnd", "-Dorg.slf4j.simpleLogger.defaultLogLevel=info");
        assertEquals("holding", child.readLine());
        return child;
    }

    /** Process.destroy would also close the child's output. */
    private void terminateHolder() throws Exception {
        long pid = client().inspect("renewing").holder().get().pid().get();
        assertEquals(0, new ProcessBuilder("sh", "-c", "kill -TERM " + pid).start().waitFor());
    }

    static void holdAndEnd(String url) throws Exception {
        LockClient locks = LockClient.create(url);
        Lease renewing = locks.acquireAsync("renewing").get();
        renewing.onLost(System.out::println);
        Lease passedOn = locks.acquire("passed on", DEFAULTS.renew(false));
        locks.acquireAsync("passed on");
        System.out.println("holding");
        String way = readLine();
        assertTrue(renewing.held() && passedOn.held());
        if ("close".equals(way)) {
            locks.close();
        } else if ("exit".equals(way)) {
            System.exit(0);
        }
    }

    static void lockInAHook(String url) throws Exception {
        Lease job = LockClient.create(url).acquire("job", SHORT);
        FutureTask<Void> hook = new FutureTask<>(() -> {
            try (LockClient late = LockClient.create(url);
                 Lease lease = late.acquireAsync("hook").get()) {
                System.out.println("in the hook");
                readLine();
                job.check();
            } catch (LockException failure) {
                failure.printStackTrace();
            }
            return null;
        });
        Runtime.getRuntime().addShutdownHook(new Thread(hook));
    }

    static void exitAmongFutures(String url) throws InterruptedException {
        LockClient locks = LockClient.create(url);
        CountDownLatch rounds = new CountDownLatch(1000);
        for (int name = 0; name < 200; name++) {
            lockAgainAndAgain(locks, "lock" + name, rounds);
        }
        rounds.await();
        System.exit(0);
    }

    private static void lockAgainAndAgain(LockClient locks, String name, CountDownLatch rounds) {
        locks.withLockAsync(name, CompletableFuture::completedFuture).thenRun(() -> {
            rounds.countDown();
            lockAgainAndAgain(locks, name, rounds);
        });
    }

    private static String readLine() throws IOException {
        return new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).readLine();
    }
}
