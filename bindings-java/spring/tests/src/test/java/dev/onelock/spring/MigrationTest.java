package dev.onelock.spring;

import static dev.onelock.spring.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onelock.BusyException;
import dev.onelock.Lease;
import dev.onelock.LockClient;
import dev.onelock.LockOptions;
import dev.onelock.RejectedException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.provider.redis.jedis4.JedisLockProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.client.RedisException;
import org.redisson.config.Config;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.scheduling.annotation.Scheduled;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

/** The recipes of docs/migration-java.md, each beside the library that it replaces. */
@Tag("any-boot")
@Tag("newest-boot")
class MigrationTest {
    private static final String RELEASE_IF_OURS =
            "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) else return 0 end";

    private final Redis redis = new Redis("single");
    private final Jedis jedis = redis.connect();
    private final LockClient locks = LockClient.create(redis.get("url"));

    @AfterEach
    void stop() {
        locks.close();
        jedis.close();
        redis.close();
    }

    Optional<String> tryLock(String key, Duration expiry) throws InterruptedException {
        LockOptions options = LockOptions.defaults().ttl(expiry).renew(false)
                .attempts(10).retryDelay(Duration.ofMillis(500));
        try {
            return Optional.of(locks.acquire(key, options).token());
        } catch (BusyException busy) {
            return Optional.empty();
        }
    }

    boolean checkLock(String key, String lockId) {
        return locks.isHeld(key, lockId);
    }

    boolean releaseLock(String key, String lockId) {
        return locks.release(key, lockId);
    }

    private boolean oldTryLock(String lockId) {
        return "OK".equals(jedis.set("order:42", lockId, SetParams.setParams().nx().px(60_000)));
    }

    @Test
    void the_helpers_and_hand_written_jedis_code_exclude_each_other_and_share_lock_ids() throws InterruptedException {
        String oldId = UUID.randomUUID().toString();
        assertThat(oldTryLock(oldId)).isTrue();
        long start = System.nanoTime();
        assertThat(tryLock("order:42", Duration.ofMinutes(1))).isEmpty();
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(Duration.ofMillis(9 * 500));
        assertThat(checkLock("order:42", oldId)).isTrue();
        assertThat(releaseLock("order:42", "another id")).isFalse();
        assertThat(releaseLock("order:42", oldId)).isTrue();

        String newId = tryLock("order:42", Duration.ofMinutes(1)).orElseThrow();
        assertThat(oldTryLock(oldId)).isFalse();
        assertThat(jedis.eval(RELEASE_IF_OURS, 1, "order:42", newId)).isEqualTo(1L);
        assertThat(checkLock("order:42", newId)).isFalse();
    }

    static class Invoices {
        @Scheduled(cron = "0 * * * * *")
        @RunOnce(value = "send-invoices", minHold = "30s")
        public boolean sendInvoices() {
            return true;
        }
    }

    private Optional<SimpleLock> shedLock(Duration atLeastFor) {
        return new JedisLockProvider(jedis, "default")
                .lock(new LockConfiguration(Instant.now(), "send-invoices", Duration.ofMinutes(10), atLeastFor));
    }

    @Test
    void run_once_and_shedlock_keep_each_other_from_repeating_a_tick() {
        try (ConfigurableApplicationContext context = Apps.start(Invoices.class, "onelock.url=" + redis.get("url"),
                "onelock.prefix=job-lock:default:")) {
            Invoices job = context.getBean(Invoices.class);
            SimpleLock old = shedLock(Duration.ofSeconds(30)).orElseThrow();
            assertThat(job.sendInvoices()).as("while ShedLock runs").isFalse();
            old.unlock();
            assertThat(job.sendInvoices()).as("within lockAtLeastFor").isFalse();

            jedis.pexpire("job-lock:default:send-invoices", 1);
            eventually("the expiry", () -> !jedis.exists("job-lock:default:send-invoices"));
            assertThat(job.sendInvoices()).as("after lockAtLeastFor, since ShedLock records no tick").isTrue();
            assertThat(shedLock(Duration.ZERO)).as("within minHold").isEmpty();
        }
    }

    @Test
    void a_shedlock_run_that_outlasts_its_expiry_deletes_our_lock_and_we_are_told() throws InterruptedException {
        SimpleLock overrun = shedLock(Duration.ZERO).orElseThrow();
        jedis.pexpire("job-lock:default:send-invoices", 1);
        LockOptions options = LockOptions.defaults().ttl(Duration.ofSeconds(3));
        Lease lease = locks.acquire("job-lock:default:send-invoices", options);
        overrun.unlock();
        eventually("the loss", () -> !lease.held());
    }

    private void withBothLocks(RedissonClient redisson, Runnable work) throws InterruptedException {
        RLock old = redisson.getLock("order:42");
        old.lockInterruptibly();
        try (Lease lease = locks.acquire("v2:order:42")) {
            work.run();
            lease.check();
        } finally {
            old.unlock();
        }
    }

    @Test
    void redisson_cannot_share_a_name_so_the_middle_release_takes_both_locks() throws InterruptedException {
        Config config = new Config();
        config.useSingleServer().setAddress(redis.get("url")).setConnectionMinimumIdleSize(1).setTimeout(30_000);
        RedissonClient redisson = Redisson.create(config);
        try {
            RLock old = redisson.getLock("order:42");
            old.lock();
            assertThatThrownBy(() -> locks.tryAcquire("order:42")).isInstanceOf(RejectedException.class);
            old.unlock();
            try (Lease ours = locks.acquire("order:42")) {
                assertThatThrownBy(old::tryLock).isInstanceOf(RedisException.class).hasMessageContaining("WRONGTYPE");
                assertThat(locks.isHeld("order:42", ours.token())).isTrue();
            }

            withBothLocks(redisson, () -> {
                assertThat(CompletableFuture.supplyAsync(old::tryLock).orTimeout(1, TimeUnit.MINUTES).join()).isFalse();
                assertThat(locks.tryAcquire("v2:order:42")).isEmpty();
            });
            assertThat(old.isLocked()).isFalse();
        } finally {
            redisson.shutdown();
        }
    }
}
