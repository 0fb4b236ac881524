package dev.onelock.spring;

import static dev.onelock.spring.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onelock.LockClient;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

@Tag("any-boot")
class FixedRateTest {
    private static final long RATE = 2000;
    private static final int CALLS = 4;
    private static final AtomicInteger GUARDED = new AtomicInteger();
    private static final AtomicInteger PLAIN = new AtomicInteger();

    /** All share the scheduler's one thread, so the slow job makes the second call of the others 0.6 s late. */
    @EnableScheduling
    static class Jobs {
        Jobs(LockClient locks) {
            // The first call sets the phase, so it should not be the one to connect.
            locks.inspect("job");
        }

        @Scheduled(fixedRate = RATE)
        @RunOnce("job")
        void guarded() {
            GUARDED.incrementAndGet();
        }

        @Scheduled(fixedRate = RATE, initialDelay = 100)
        void plain() {
            PLAIN.incrementAndGet();
        }

        @Scheduled(fixedRate = 3_600_000, initialDelay = RATE - 500)
        void slow() throws InterruptedException {
            Thread.sleep(1100);
        }
    }

    /** A stalled machine can make a call more than half a period late, which may cost a run, so it has three tries. */
    @Test
    void beside_a_slow_job_it_runs_as_often_as_it_would_without_run_once() {
        List<Integer> runs = new ArrayList<>();
        while (runs.size() < 3 && !runs.contains(CALLS)) {
            GUARDED.set(0);
            PLAIN.set(0);
            try (Redis redis = new Redis("single"); ConfigurableApplicationContext context =
                    Apps.bare("onelock.url=" + redis.get("url")).sources(Jobs.class).run()) {
                eventually(CALLS + " calls", () -> PLAIN.get() >= CALLS);
                runs.add(CALLS - PLAIN.get() + GUARDED.get());
            }
        }
        assertThat(runs).contains(CALLS);
    }
}
