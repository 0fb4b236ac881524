package dev.onelock.spring;

import static dev.onelock.spring.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onelock.ClientOptions;
import dev.onelock.Lease;
import dev.onelock.LockClient;
import dev.onelock.LostException;
import dev.onelock.Outcome;
import dev.onelock.UnavailableException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;

class RunOnceTest {
    private static final List<Object> SEEN = new CopyOnWriteArrayList<>();

    private final Redis redis = new Redis("single");
    private final List<ConfigurableApplicationContext> apps = new CopyOnWriteArrayList<>();

    @AfterEach
    void stop() {
        apps.forEach(ConfigurableApplicationContext::close);
        redis.close();
        SEEN.clear();
    }

    private <T> T start(Class<T> bean, String... properties) {
        apps.add(Apps.builder(properties).properties("onelock.url=" + redis.get("url")).sources(bean).run());
        return apps.get(apps.size() - 1).getBean(bean);
    }

    private LockClient locks() {
        return apps.get(0).getBean(LockClient.class);
    }

    private void runTwoUntil(Class<?> bean, int runs, String... properties) {
        start(bean, properties);
        start(bean, properties);
        SEEN.clear();
        eventually(runs + " runs", () -> SEEN.size() >= runs);
    }

    @EnableScheduling
    static class EverySecond {
        @Scheduled(cron = "${job.cron}")
        @RunOnce("${job.name}")
        void run() {
            SEEN.add(Lease.current().tick().orElseThrow().getEpochSecond());
        }
    }

    @Test
    void two_applications_share_the_ticks_of_a_cron_job() {
        runTwoUntil(EverySecond.class, 3, "job.cron=0/1 * * * * ?", "job.name=sms");
        assertThat(SEEN).doesNotHaveDuplicates();
        assertThat(locks().inspect("sms").lastRun()).isPresent();
    }

    @EnableScheduling
    static class FixedDelay {
        @Scheduled(fixedDelayString = "${job.delay}")
        @RunOnce("job")
        void run() throws InterruptedException {
            long start = System.nanoTime();
            Thread.sleep(150);
            SEEN.add(new long[] {start, System.nanoTime()});
        }
    }

    @Test
    void a_fixed_delay_counts_from_the_end_of_the_last_run_anywhere() {
        runTwoUntil(FixedDelay.class, 5, "job.delay=PT0.3S");
        for (int i = 1; i < 5; i++) {
            long gap = ((long[]) SEEN.get(i))[0] - ((long[]) SEEN.get(i - 1))[1];
            assertThat(Duration.ofNanos(gap)).isGreaterThanOrEqualTo(Duration.ofMillis(299));
        }
    }

    /** With no {@code @EnableScheduling}, the tests make the calls. */
    static class Called {
        @Scheduled(fixedRateString = "${job.rate:1}", timeUnit = TimeUnit.HOURS)
        @RunOnce(value = "rate", ttl = "${job.ttl:10m}", maxHold = "1h", minHold = "PT5M")
        int hourly() {
            SEEN.add(Lease.current().remaining());
            return 7;
        }

        @Scheduled(cron = "@daily", zone = "${job.zone:GMT+5:45}")
        @RunOnce(value = "zoned", maxLate = "25h")
        Instant zoned() {
            return Lease.current().tick().orElseThrow();
        }

        @Scheduled(fixedRate = 3_600_000)
        @RunOnce("future")
        CompletableFuture<Boolean> later() {
            return CompletableFuture.supplyAsync(Lease.current()::held,
                    CompletableFuture.delayedExecutor(200, TimeUnit.MILLISECONDS));
        }

        @Scheduled(fixedRate = 3_600_000)
        @RunOnce("fails")
        void fails() throws Exception {
            throw new Exception("the gateway is down");
        }

        @Scheduled(cron = Scheduled.CRON_DISABLED)
        @RunOnce("manual")
        boolean manual() {
            return Lease.current().held();
        }

        @Scheduled(fixedDelay = 1)
        @RunOnce(value = "stuck", maxHold = "200ms")
        void stuck() {
            Lease lease = Lease.current();
            eventually("the end of the lease", () -> !lease.held());
        }
    }

    @Test
    void a_fixed_rate_runs_once_a_period_with_the_given_lock_options() throws InterruptedException {
        Called job = start(Called.class);
        assertThat(job.hourly()).isEqualTo(7);
        assertThat((Duration) SEEN.get(0)).isBetween(Duration.ofMinutes(8), Duration.ofMinutes(10));
        assertThat(locks().inspect("rate").remaining().orElseThrow()).isGreaterThan(Duration.ofMinutes(3));
        locks().revokeNow("rate");
        Thread.sleep(5); // Long enough for a period that was misread as 1 ms.
        assertThat(job.hourly()).isZero();
        assertThatThrownBy(job::stuck).isInstanceOf(LostException.class);
    }

    @Test
    void the_zone_is_the_one_that_spring_schedules_in() {
        Instant tick = start(Called.class).zoned();
        assertThat(tick).isEqualTo(tick.truncatedTo(ChronoUnit.DAYS).plus(Duration.parse("PT18H15M")));
    }

    @Test
    void the_lease_lasts_until_a_returned_future_settles() {
        Called job = start(Called.class);
        assertThat(job.later().join()).isTrue();
        assertThat(job.later()).isCompletedWithValue(null);
    }

    @Test
    void a_failed_run_throws_is_recorded_and_is_not_repeated() throws Exception {
        Called job = start(Called.class);
        assertThatThrownBy(job::fails).hasMessage("the gateway is down");
        assertThat(locks().inspect("fails").lastRun().orElseThrow().outcome()).isEqualTo(Outcome.FAILED);
        job.fails();
    }

    @Test
    void a_disabled_job_still_takes_the_lock_when_called() {
        assertThat(start(Called.class).manual()).isTrue();
    }

    @Test
    void an_outage_throws_and_the_job_does_not_run() {
        Called job = start(Called.class, "onelock.timeout=300ms");
        redis.ask("kill");
        assertThatThrownBy(job::hourly).isInstanceOf(UnavailableException.class);
        assertThat(SEEN).isEmpty();
    }

    @EnableScheduling
    @EnableTransactionManagement(order = Ordered.HIGHEST_PRECEDENCE, proxyTargetClass = true)
    static class InTransaction {
        @Scheduled(fixedRate = 3_600_000)
        @RunOnce("job")
        @Transactional
        public void run() {
            SEEN.add("run");
        }

        @Bean
        static AbstractPlatformTransactionManager transactionManager(LockClient locks) {
            return new AbstractPlatformTransactionManager() {
                @Override
                protected Object doGetTransaction() {
                    return new Object();
                }

                @Override
                protected void doBegin(Object transaction, TransactionDefinition definition) {
                    note("begin");
                }

                @Override
                protected void doCommit(DefaultTransactionStatus status) {
                    note("commit");
                }

                @Override
                protected void doRollback(DefaultTransactionStatus status) {
                    note("rollback");
                }

                private void note(String step) {
                    SEEN.add(step + (locks.inspect("job").holder().isPresent() ? " locked" : " unlocked"));
                }
            };
        }
    }

    @Test
    void a_transaction_begins_and_commits_under_the_lock() {
        start(InTransaction.class);
        eventually("the commit", () -> SEEN.size() == 3);
        assertThat(SEEN).containsExactly("begin locked", "run", "commit locked");
    }

    @EnableScheduling
    abstract static class OnAnotherThread {
        @Scheduled(fixedRate = 3_600_000)
        @RunOnce("job")
        @Async
        public void run() throws InterruptedException {
            Thread.sleep(100);
            try {
                SEEN.add(Lease.current().held());
            } catch (IllegalStateException unguarded) {
                SEEN.add(false);
            }
        }
    }

    @EnableAsync
    static class AsyncAddedLast extends OnAnotherThread {
    }

    @EnableAsync(order = Ordered.HIGHEST_PRECEDENCE + 1)
    static class AsyncAddedFirst extends OnAnotherThread {
    }

    @ParameterizedTest
    @ValueSource(classes = {AsyncAddedLast.class, AsyncAddedFirst.class})
    void an_async_job_holds_the_lock_on_its_own_thread(Class<?> bean) {
        start(bean);
        eventually("the run", () -> !SEEN.isEmpty());
        assertThat(SEEN).containsExactly(true);
    }

    @EnableScheduling
    static class OwnClient extends EverySecond {
        @Bean
        LockClient mine(Environment environment) {
            return LockClient.create(environment.getProperty("onelock.url"),
                    ClientOptions.defaults().prefix("mine:"));
        }
    }

    @Test
    void the_applications_own_client_is_used_even_with_lazy_beans() {
        start(OwnClient.class, "job.cron=* * * * * *", "job.name=sms", "spring.main.lazy-initialization=true");
        eventually("a run", () -> !SEEN.isEmpty());
        assertThat(redis.ask("keys")).contains("mine:");
    }
}
