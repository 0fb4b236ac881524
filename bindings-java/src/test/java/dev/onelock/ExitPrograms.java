package dev.onelock;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;

/** What {@link ExitTest} runs, each in a JVM of its own. */
final class ExitPrograms {
    static final int THREADS = 24;

    private ExitPrograms() {
    }

    static void holdAndEnd(String url) throws Exception {
        LockClient locks = LockClient.create(url);
        Lease renewing = locks.acquireAsync("renewing").get();
        renewing.onLost(System.out::println);
        Lease passedOn = locks.acquire("passed on", LockOptions.defaults().renew(false));
        locks.acquireAsync("passed on");
        System.out.println("holding");
        String way = readLine();
        renewing.check();
        passedOn.check();
        if ("close".equals(way)) {
            locks.close();
        } else if ("exit".equals(way)) {
            System.exit(0);
        }
    }

    static void lockInAHook(String url) throws Exception {
        Lease job = LockClient.create(url).acquire("job", LockOptions.defaults().ttl(Duration.ofSeconds(2)));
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
        CountDownLatch rounds = new CountDownLatch(400);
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

    static void returnAmongDaemons(String url) throws InterruptedException {
        LockClient locks = LockClient.create(url);
        endAmongDaemons(round -> locks.withLock("lock" + round % 4, Lease::fence));
    }

    /** Each job's first step is to print its name. */
    static void exitAmongClaims(String url) throws InterruptedException {
        LockClient locks = LockClient.create(url);
        Schedule hourly = Schedule.every(Duration.ofHours(1));
        OutputStream unbuffered = new FileOutputStream(FileDescriptor.out);
        endAmongDaemons(round -> {
            String name = "job" + round;
            byte[] line = (name + "\n").getBytes(StandardCharsets.UTF_8);
            if (round % 2 == 0) {
                locks.runOnce(name, hourly, LockOptions.defaults(), lease -> write(unbuffered, line));
            } else {
                locks.runOnceAsync(name, hourly, LockOptions.defaults(), lease -> write(unbuffered, line)).join();
            }
        });
        System.exit(0);
    }

    private static CompletableFuture<Void> write(OutputStream out, byte[] line) {
        try {
            out.write(line);
            return CompletableFuture.completedFuture(null);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Returns once daemon threads are busy with one round after another. */
    private static void endAmongDaemons(Round work) throws InterruptedException {
        AtomicInteger rounds = new AtomicInteger();
        CountDownLatch busy = new CountDownLatch(THREADS * 4);
        for (int count = 0; count < THREADS; count++) {
            Callbacks.daemon("busy", () -> {
                try {
                    while (true) {
                        work.run(rounds.getAndIncrement());
                        busy.countDown();
                    }
                } catch (InterruptedException never) {
                    throw new IllegalStateException(never);
                }
            }).start();
        }
        busy.await();
    }

    private static String readLine() throws IOException {
        return new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).readLine();
    }

    private interface Round {
        void run(int round) throws InterruptedException;
    }
}
