import dev.onelock.Lease;
import dev.onelock.LockClient;
import dev.onelock.LockException;
import dev.onelock.LockOptions;
import dev.onelock.LostException;
import dev.onelock.Schedule;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;

/** The Java worker of the demo and the cross-language tests. On Linux, System.nanoTime is CLOCK_MONOTONIC. */
final class Worker {
    private static final BufferedReader STDIN =
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

    private Worker() {
    }

    /** Takes a mode, a URL and the mode's own arguments. */
    public static void main(String[] args) throws IOException, InterruptedException {
        try (LockClient locks = LockClient.create(args[1])) {
            switch (args[0]) {
                case "counter":
                    counter(locks, args[2], args[3], Integer.parseInt(args[4]), "lock".equals(args[5]));
                    break;
                case "hold":
                    hold(locks, args[2], ttl(args[3]));
                    break;
                case "contend":
                    contend(locks, args[2], ttl(args[3]), Long.parseLong(args[4]));
                    break;
                case "sms":
                    sms(locks, args[2], Long.parseLong(args[3]), Long.parseLong(args[4]), Long.parseLong(args[5]));
                    break;
                default:
                    throw new IllegalArgumentException("unknown mode " + args[0]);
            }
        }
    }

    private static void counter(LockClient locks, String name, String path, int rounds, boolean locked)
            throws IOException, InterruptedException {
        System.out.println("ready");
        STDIN.readLine();
        for (int round = 0; round < rounds; round++) {
            try (Lease lease = locked ? locks.acquire(name) : null;
                 RandomAccessFile file = new RandomAccessFile(path, "rw")) {
                byte[] digits = new byte[(int) file.length()];
                file.readFully(digits);
                long count = Long.parseLong(new String(digits, StandardCharsets.US_ASCII).trim());
                Thread.sleep(1);
                file.seek(0);
                file.write(String.format(Locale.ROOT, "%010d", count + 1).getBytes(StandardCharsets.US_ASCII));
            }
        }
    }

    private static void hold(LockClient locks, String name, LockOptions options)
            throws IOException, InterruptedException {
        System.out.println("asking");
        try (Lease lease = locks.acquire(name, options.waitForever())) {
            System.out.println("held " + lease.fence() + " " + lease.token());
            STDIN.readLine();
        } catch (LostException lost) {
            System.out.println("lost");
            return;
        }
        System.out.println("released");
    }

    private static void contend(LockClient locks, String name, LockOptions options, long holdMs)
            throws InterruptedException {
        Thread input = new Thread(Worker::readToEnd);
        input.setDaemon(true);
        input.start();
        System.out.println("ready");
        while (input.isAlive()) {
            try (Lease lease = locks.acquire(name, options.maxWait(Duration.ofSeconds(2)))) {
                long start = System.nanoTime();
                if (lease.held()) {
                    if (holdMs > 0) {
                        Thread.sleep(holdMs);
                    }
                    long now = System.nanoTime();
                    long end = lease.held() ? now : start;
                    System.out.println("grant " + lease.fence() + " " + start + " " + end);
                }
            } catch (LockException failure) {
                String kind = failure.getClass().getSimpleName().replace("Exception", "");
                System.out.println("error " + kind.replaceAll("(?<=.)(?=[A-Z])", "_").toLowerCase(Locale.ROOT));
            }
        }
    }

    private static void sms(LockClient locks, String guard, long first, long ticks, long offsetMs)
            throws InterruptedException {
        Schedule everySecond = Schedule.cron("* * * * * *");
        for (long second = first; second < first + ticks; second++) {
            String line = "sent " + second;
            Runnable job = () -> System.out.println(line);
            Thread.sleep(Math.max(0, second * 1000 + offsetMs - System.currentTimeMillis()));
            if ("once".equals(guard)) {
                locks.once("send-sms", everySecond, job).run();
            } else if ("lock".equals(guard)) {
                Optional<Lease> lease = locks.tryAcquire("send-sms");
                if (lease.isPresent()) {
                    job.run();
                    lease.get().release();
                }
            } else {
                job.run();
            }
        }
    }

    private static LockOptions ttl(String millis) {
        return LockOptions.defaults().ttl(Duration.ofMillis(Long.parseLong(millis)));
    }

    private static void readToEnd() {
        try {
            while (STDIN.readLine() != null) {
                continue;
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
