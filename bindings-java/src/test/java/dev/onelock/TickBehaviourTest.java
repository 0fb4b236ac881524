package dev.onelock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class TickBehaviourTest extends Behaviour {
    @Test
    void a_tick_runs_once() throws Exception {
        Instant time = Instant.now().truncatedTo(ChronoUnit.SECONDS);
        Work<Instant, RuntimeException> job = lease -> Lease.current().tick().get();
        assertEquals(Optional.of(time), client().runOnce("job", Schedule.tick(time), DEFAULTS, job));
        assertEquals(Optional.empty(), client().runOnce("job", Schedule.tick(time), DEFAULTS, job));
        assertFalse(client().claimTick("job", Schedule.tick(time)).isPresent());
        client().claimTick("job", Schedule.tick(time.plusSeconds(1))).get().release();
    }

    @Test
    void every_runs_once_a_period() throws Exception {
        AtomicInteger runs = new AtomicInteger();
        for (int server = 0; server < 3; server++) {
            client().once("hourly", Schedule.every(HOUR), runs::incrementAndGet).run();
        }
        assertEquals(1, runs.get());
        LockClient locks = client();
        Schedule often = Schedule.every(Duration.ofMillis(500));
        long start = System.nanoTime();
        while (runs.get() < 4) {
            locks.runOnce("often", often, DEFAULTS, lease -> runs.incrementAndGet());
            Thread.sleep(10);
        }
        assertTrue(System.nanoTime() - start > 850_000_000);
    }

    @Test
    void a_bad_schedule_fails_when_declared() {
        assertThrows(InvalidArgumentException.class, () -> Schedule.cron("61 * * * *"));
        assertThrows(InvalidArgumentException.class, () -> Schedule.cron("* * * * *").zone("Mars/Olympus"));
        assertThrows(InvalidArgumentException.class, () -> Schedule.every(Duration.ZERO));
        assertThrows(InvalidArgumentException.class, () -> Schedule.tick(Instant.MIN));
        assertThrows(InvalidArgumentException.class, () -> client().once("", Schedule.every(HOUR), () -> { }));
    }

    @Test
    void an_outage_is_not_a_skipped_tick() {
        redis.ask("kill");
        LockClient locks = client(redis.url, ClientOptions.defaults().timeout(Duration.ofMillis(300)));
        assertThrows(UnavailableException.class, locks.once("job", Schedule.every(HOUR), () -> { })::run);
        assertThrows(UnavailableException.class, () -> locks.claimTick("job", Schedule.every(HOUR)));
    }

    @Test
    void a_cron_line_is_read_in_its_zone() throws Exception {
        for (String zone : Arrays.asList("Asia/Tokyo", "GMT+08:00", "-03:00", "Z")) {
            Schedule noon = Schedule.cron("0 0 12 * * ?").zone(zone).maxLate(Duration.ofDays(2));
            try (Lease lease = client().claimTick(zone, noon).get()) {
                assertEquals(12, lease.tick().get().atZone(ZoneId.of(zone)).getHour(), zone);
            }
        }
    }
}
