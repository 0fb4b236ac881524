package dev.onelock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Reads Linux's /proc, in a JVM whose heap is fixed and touched, so that what grows is ours. */
class FootprintTest extends Fixture {
    private static final int ACQUIRES = Integer.getInteger("onelock.acquires", 20_000);
    private static final int BATCH = 100;

    @Test
    void many_acquires_on_distinct_names_leave_memory_flat() throws Exception {
        assertEndsQuietly(measured("acquireMany"));
        assertEquals(Collections.emptyList(), redis.leftovers());
        String keyspace = redis.cmd("INFO", "keyspace");
        assertTrue(keyspace.matches(".*keys=(\\d{1,5}),expires=\\1,.*"), keyspace);
    }

    @Test
    void a_thousand_clients_leave_no_thread_or_descriptor() throws Exception {
        assertEndsQuietly(measured("openMany"));
    }

    private Child measured(String method) {
        return jvm(FootprintTest.class, method, "-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch",
                "-Donelock.acquires=" + ACQUIRES);
    }

    static void acquireMany(String url) throws Exception {
        LockClient locks = LockClient.create(url);
        assertFlat(ACQUIRES / BATCH, batch -> {
            List<CompletableFuture<?>> pairs = new ArrayList<>();
            for (int index = 10; index < BATCH; index++) {
                pairs.add(locks.acquireAsync(batch + ":" + index).thenCompose(Lease::releaseAsync));
            }
            for (int index = 0; index < 10; index++) {
                try (Lease lease = locks.tryAcquire(batch + ":" + index).get()) {
                    lease.onLost(System.out::println);
                }
            }
            pairs.forEach(CompletableFuture::join);
        });
    }

    static void openMany(String url) throws Exception {
        // Closing must be enough: the clients are never collected.
        List<LockClient> closed = new ArrayList<>();
        assertFlat(1000, round -> {
            try (LockClient locks = LockClient.create(url)) {
                closed.add(locks);
                locks.tryAcquire("a").get().releaseAsync().join();
            }
        });
    }

    private static void assertFlat(int rounds, IntConsumer round) {
        IntStream.range(-200, 0).forEach(round);
        long memory = status("VmRSS");
        long threads = status("Threads");
        int descriptors = descriptors();
        IntStream.range(0, rounds).forEach(round);
        eventually("no more threads", () -> status("Threads") <= threads);
        eventually("no more descriptors", () -> descriptors() <= descriptors + 4);
        long grown = status("VmRSS") - memory;
        assertTrue(grown < 10_000, "grew by " + grown + " KB");
    }

    private static int descriptors() {
        return new File("/proc/self/fd").list().length;
    }

    private static long status(String field) {
        try (Stream<String> lines = Files.lines(Paths.get("/proc/self/status"))) {
            return Long.parseLong(lines.filter(line -> line.startsWith(field)).findFirst().get().replaceAll("\\D", ""));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
