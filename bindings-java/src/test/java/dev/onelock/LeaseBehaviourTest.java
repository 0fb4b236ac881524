package dev.onelock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

class LeaseBehaviourTest extends Behaviour {
    @Test
    void a_lock_is_a_string_at_prefix_plus_name() throws Exception {
        LockClient locks = client(redis.url, ClientOptions.defaults().prefix("shop:"));
        Lease lease = locks.acquire("order:42", DEFAULTS.ttl(HOUR));
        assertEquals("order:42", lease.name());
        assertEquals("str " + lease.token(), redis.cmd("GET", "shop:order:42"));
        assertEquals(HOUR.toMillis(), redis.pttl("shop:order:42"), 60_000);
        assertTrue(redis.keys().stream().allMatch(key -> key.startsWith("shop:")));
        lease.release();
        assertFalse(redis.has("shop:order:42"));
    }

    @Test
    void a_held_lock_keeps_others_out() throws Exception {
        LockClient locks = client();
        try (Lease lease = locks.acquire("a")) {
            assertTrue(lease.held());
            assertFalse(locks.tryAcquire("a").isPresent());
            assertFalse(client().tryAcquire("a").isPresent());
            locks.tryAcquire("b").get().release();
        }
        locks.tryAcquire("a").get().release();
    }

    @Test
    void a_scoped_block_releases_on_success_and_on_error() throws Exception {
        LockClient locks = client();
        assertEquals("int 1", locks.withLock("a", lease -> redis.cmd("EXISTS", Lease.current().name())));
        assertFalse(redis.has("a"));
        IOException failure = new IOException();
        assertSame(failure, assertThrows(IOException.class, () -> locks.withLock("a", lease -> {
            throw failure;
        })));
        assertFalse(redis.has("a"));
        assertThrows(IllegalStateException.class, Lease::current);
    }

    @Test
    void leaving_a_block_after_a_loss_is_lost() {
        LockClient locks = client();
        assertThrows(LostException.class, () -> locks.withLock("a", lease -> redis.cmd("DEL", "a")));
        assertThrows(IOException.class, () -> locks.withLock("a", lease -> {
            throw new IOException(redis.cmd("DEL", "a"));
        }));
        assertThrows(LostException.class, () -> {
            try (Lease lease = locks.acquire("a")) {
                redis.cmd("DEL", "a");
            }
        });
    }

    @Test
    void a_lease_keeps_the_loss_that_its_works_error_hid() throws Exception {
        Lease[] used = new Lease[1];
        assertThrows(IOException.class, () -> client().withLock("a", SHORT, lease -> {
            used[0] = lease;
            redis.cmd("DEL", "a");
            throw new IOException(await(lossOf(lease)));
        }));
        assertEquals(LostException.Reason.GONE, assertThrows(LostException.class, used[0]::check).reason());
    }

    @Test
    void a_second_release_does_nothing() throws Exception {
        LockClient locks = client();
        Lease first = locks.acquire("a");
        first.release();
        try (Lease second = locks.acquire("a")) {
            first.release();
            assertEquals("str " + second.token(), redis.cmd("GET", "a"));
        }
        assertFalse(first.held());
        assertEquals(Duration.ZERO, first.remaining());
        assertEquals(LostException.Reason.RELEASED, assertThrows(LostException.class, first::check).reason());
        assertThrows(LostException.class, () -> first.extend(HOUR));
    }

    @Test
    void renewal_outlasts_the_ttl() throws Exception {
        try (Lease lease = client().acquire("a", SHORT)) {
            Thread.sleep(4500);
            lease.check();
            assertEquals("str " + lease.token(), redis.cmd("GET", "a"));
        }
    }

    @Test
    void without_renewal_the_lease_expires() throws Exception {
        Lease lease = client().acquire("a", SHORT.renew(false));
        assertEquals(LostException.Reason.EXPIRED, await(lossOf(lease)).reason());
        eventually("the expiry", () -> !redis.has("a"));
        assertThrows(LostException.class, lease::release);
        assertEquals(LostException.Reason.EXPIRED, assertThrows(LostException.class, lease::check).reason());
        assertEquals(LostException.Reason.EXPIRED, await(lossOf(lease)).reason());
    }

    @Test
    void max_hold_ends_the_lease() throws Exception {
        Lease lease = client().acquire("a", DEFAULTS.maxHold(Duration.ofSeconds(1)));
        assertEquals(LostException.Reason.MAX_HOLD, await(lossOf(lease)).reason());
        eventually("a free lock", () -> !redis.has("a"));
    }

    @Test
    void min_hold_keeps_the_lock_after_release() throws Exception {
        LockClient locks = client();
        long start = System.nanoTime();
        locks.acquire("a", DEFAULTS.minHold(Duration.ofSeconds(1))).release();
        locks.acquire("a").release();
        assertTrue(System.nanoTime() - start > 990_000_000);
    }

    @Test
    void extend_never_shortens() throws Exception {
        try (Lease lease = client().acquire("a", DEFAULTS.renew(false))) {
            lease.extend(HOUR);
            lease.extend(Duration.ofSeconds(1));
            assertEquals(HOUR.toMillis(), redis.pttl("a"), 60_000);
            assertEquals(HOUR.toMillis(), lease.remaining().toMillis(), 120_000);
        }
    }

    @Test
    void by_token_calls_work_from_another_client() throws Exception {
        String token = client().acquire("a", DEFAULTS.renew(false)).token();
        LockClient other = client();
        assertFalse(other.isHeld("a", "wrong") || other.extend("a", "wrong", HOUR) || other.release("a", "wrong"));
        assertTrue(other.isHeld("a", token));
        assertTrue(other.extend("a", token, HOUR));
        assertEquals(HOUR.toMillis(), redis.pttl("a"), 60_000);
        assertTrue(other.release("a", token));
        assertFalse(redis.has("a") || other.release("a", token));
    }

    @Test
    void a_by_token_release_ends_the_local_lease_quietly() throws Exception {
        LockClient locks = client();
        Lease lease = locks.acquire("a");
        assertTrue(locks.release("a", lease.token()));
        assertFalse(lease.held());
        lease.release();
        assertEquals(0, locks.stats().lost());
    }

    @Test
    void a_shared_token_does_not_share_the_lock() throws Exception {
        LockOptions constant = DEFAULTS.token("constant");
        Lease first = client().acquire("a", constant);
        assertEquals("constant", first.token());
        assertFalse(client().tryAcquire("a", constant).isPresent());
        redis.cmd("DEL", "a");
        try (Lease second = client().acquire("a", constant)) {
            assertThrows(LostException.class, first::release);
            assertEquals("str constant", redis.cmd("GET", "a"));
        }
    }

    @Test
    void a_stale_release_spares_the_next_holder() throws Exception {
        Lease stale = client().acquire("a");
        redis.cmd("DEL", "a");
        try (Lease next = client().acquire("a")) {
            assertThrows(LostException.class, stale::release);
            assertEquals("str " + next.token(), redis.cmd("GET", "a"));
        }
    }

    @Test
    void a_plain_set_nx_lock_excludes_and_is_excluded() throws Exception {
        LockClient locks = client();
        redis.cmd("SET", "a", "theirs", "NX", "PX", "60000");
        assertFalse(locks.tryAcquire("a").isPresent());
        assertEquals(LockInfo.State.FOREIGN, locks.inspect("a").holder().get().state());
        redis.cmd("DEL", "a");
        assertEquals("nil", locks.withLock("a", lease -> redis.cmd("SET", "a", "theirs", "NX", "PX", "60000")));
    }

    @Test
    void fences_grow() throws Exception {
        LockClient[] clients = {client(), client()};
        long last = 0;
        for (int round = 0; round < 20; round++) {
            long fence = clients[round % 2].withLock("a", Lease::fence);
            assertTrue(fence > last);
            last = fence;
        }
    }

    @Test
    void the_holder_is_told_of_a_deleted_key() throws Exception {
        Lease lease = client().acquire("a", SHORT);
        Future<LostException> loss = lossOf(lease);
        redis.cmd("DEL", "a");
        assertEquals(LostException.Reason.GONE, await(loss).reason());
        assertEquals(Optional.of("a"), assertThrows(LostException.class, lease::check).name());
        assertFalse(lease.held() || redis.has("a"));
    }
}
