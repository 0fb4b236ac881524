/* The behaviour suite: taking, keeping and releasing a lock. */
#include "harness.h"

TEST(a_lock_is_a_string_at_prefix_plus_name) {
    onelock_client_options *options = client_options();
    OK(onelock_client_options_set_prefix(options, "shop:"));
    onelock_client *shop = connect_to(url, options);
    onelock_lease *lease = take(shop, "café", OPTIONS(.ttl = 20000));
    const char *name;
    OK(onelock_lease_name(lease, &name));
    SAME(name, "café");
    SAME(REDIS("GET", "shop:café") + strlen("str "), token(lease));
    CHECK(pttl("shop:café") > 10000 && pttl("shop:café") <= 20000);
    OK(onelock_lease_free(lease));
    CHECK(!exists("shop:café"));
    OK(onelock_client_free(shop));
}

TEST(a_held_lock_keeps_others_out) {
    onelock_lease *lease = take(a, "job", NULL);
    EXPECT(BUSY, attempt(a, "job"));
    EXPECT(BUSY, attempt(b, "job"));
    OK(attempt(b, "another"));
    OK(onelock_lease_free(lease));
    OK(attempt(b, "job"));
}

TEST(a_waiter_gets_the_lock_on_release) {
    onelock_lease *lease = take(a, "job", NULL);
    struct waiter *waiter = start_waiter(b, "job", OPTIONS(.wait = ONELOCK_FOREVER));
    EVENTUALLY(waiters("job") == 1);
    OK(onelock_lease_free(lease));
    OK(join_waiter(waiter, NULL));
}

TEST(a_wait_that_runs_out_is_busy) {
    onelock_lease *lease = take(a, "job", NULL), *other = NULL;
    int64_t started = now_ms();
    EXPECT(BUSY, onelock_acquire(b, "job", OPTIONS(.wait = 200), &other));
    CHECK(now_ms() - started >= 199 && other == NULL && strstr(onelock_last_error(), "\"job\""));
    EVENTUALLY(waiters("job") == 0);
    OK(onelock_lease_free(lease));
}

TEST(attempts_retry_a_fixed_number_of_times) {
    onelock_lease *lease = take(a, "job", NULL), *other;
    int64_t started = now_ms();
    EXPECT(BUSY, onelock_acquire(b, "job", OPTIONS(.attempts = 3, .retry_delay = 100), &other));
    CHECK(now_ms() - started >= 199 && now_ms() - started < 20000);
    OK(onelock_lease_free(lease));
    REDIS("SET", "job", "theirs", "PX", "200");
    OK(onelock_lease_free(take(b, "job", OPTIONS(.attempts = 200, .retry_delay = 50))));
}

static int return_code(const onelock_lease *lease, void *code) {
    const onelock_lease *current;
    OK(onelock_current_lease(&current));
    CHECK(current == lease && exists("job"));
    return *(int *)code;
}

TEST(a_scoped_block_releases_on_success_and_on_error) {
    OK(onelock_with_lock(a, "job", NULL, return_code, &(int){0}));
    CHECK(!exists("job"));
    EXPECT(WORK_FAILED, onelock_with_lock(a, "job", NULL, return_code, &(int){42}));
    CHECK(strstr(onelock_last_error(), "42") && !exists("job"));
}

static int lose_and_return(const onelock_lease *lease, void *code) {
    (void)lease;
    REDIS("DEL", "job");
    return *(int *)code;
}

TEST(leaving_a_block_after_a_loss_is_lost) {
    EXPECT(LOST, onelock_with_lock(a, "job", NULL, lose_and_return, &(int){0}));
    EXPECT(WORK_FAILED, onelock_with_lock(a, "job", NULL, lose_and_return, &(int){1}));
}

TEST(a_second_release_does_nothing) {
    onelock_lease *first = take(a, "job", NULL);
    OK(onelock_lease_release(first));
    onelock_lease *second = take(b, "job", NULL);
    OK(onelock_lease_release(first));
    CHECK(!held(first));
    OK(onelock_lease_free(first));
    OK(onelock_lease_release(second));
    OK(onelock_lease_free(second));
}

TEST(renewal_outlasts_the_ttl) {
    onelock_lease *lease = take(a, "job", OPTIONS(.ttl = 2500));
    sleep_us(4000000);
    OK(onelock_lease_check(lease));
    EXPECT(BUSY, attempt(b, "job"));
    OK(onelock_lease_free(lease));
}

static void expect_loss(onelock_lease *lease, const char *reason) {
    struct loss loss = {0};
    int64_t remaining;
    OK(onelock_lease_on_lost(lease, record_loss, &loss));
    EVENTUALLY(loss.calls > 0);
    SAME(loss.reason, reason);
    OK(onelock_lease_remaining(lease, &remaining));
    CHECK(!held(lease) && remaining == 0);
    EXPECT(LOST, onelock_lease_check(lease));
    EXPECT(LOST, onelock_lease_release(lease));
    OK(onelock_lease_free(lease));
    CHECK(loss.calls == 1);
}

TEST(without_renewal_the_lease_expires) {
    expect_loss(take(a, "job", OPTIONS(.ttl = 500, .no_renew = true)), "expired");
    EVENTUALLY(!exists("job"));
}

TEST(max_hold_ends_the_lease) {
    expect_loss(take(a, "job", OPTIONS(.max_hold = 500)), "max_hold");
    OK(onelock_lease_free(take(b, "job", OPTIONS(.wait = 10000))));
}

TEST(the_holder_is_told_of_a_deleted_key) {
    onelock_lease *lease = take(a, "job", OPTIONS(.ttl = 2000));
    REDIS("DEL", "job");
    expect_loss(lease, "gone");
    CHECK(!exists("job"));
}

TEST(revoke_tells_the_holder_first) {
    onelock_lease *lease = take(a, "job", OPTIONS(.ttl = 2000));
    bool revoked;
    OK(onelock_revoke(b, "job", &revoked));
    CHECK(revoked);
    onelock_lease *next = take(b, "job", NULL);
    CHECK(!held(lease));
    expect_loss(lease, "revoked");
    OK(onelock_revoke_now(a, "job", &revoked));
    CHECK(revoked && !exists("job"));
    OK(onelock_revoke(a, "job", &revoked));
    CHECK(!revoked);
    OK(onelock_lease_free(next));
}

TEST(min_hold_keeps_the_lock_after_release) {
    onelock_lease *lease = take(a, "job", OPTIONS(.min_hold = 20000));
    OK(onelock_lease_release(lease));
    CHECK(!held(lease) && pttl("job") > 10000 && pttl("job") <= 20000);
    EXPECT(BUSY, attempt(b, "job"));
    OK(onelock_lease_free(lease));
}

TEST(extend_never_shortens) {
    onelock_lease *lease = take(a, "job", OPTIONS(.ttl = 10000, .no_renew = true));
    int64_t remaining;
    OK(onelock_lease_extend(lease, 60000));
    OK(onelock_lease_extend(lease, 100));
    OK(onelock_lease_remaining(lease, &remaining));
    CHECK(remaining > 40000 && remaining <= 60000 && pttl("job") > 40000);
    OK(onelock_lease_free(lease));
}

TEST(by_token_calls_work_from_another_client) {
    onelock_lease *lease = take(a, "job", OPTIONS(.ttl = 10000, .no_renew = true));
    char *passed = strdup(token(lease));
    bool answer;
    OK(onelock_lease_detach(lease));
    OK(onelock_is_held(b, "job", "wrong", &answer));
    CHECK(!answer);
    OK(onelock_extend(b, "job", "wrong", 60000, &answer));
    CHECK(!answer);
    OK(onelock_release(b, "job", "wrong", &answer));
    CHECK(!answer);
    OK(onelock_is_held(b, "job", passed, &answer));
    CHECK(answer);
    OK(onelock_extend(b, "job", passed, 60000, &answer));
    CHECK(answer && pttl("job") > 40000);
    OK(onelock_release(b, "job", passed, &answer));
    CHECK(answer && !exists("job"));
    free(passed);
}

TEST(a_by_token_release_ends_the_local_lease_quietly) {
    onelock_lease *lease = take(a, "job", NULL);
    struct loss loss = {0};
    bool released;
    OK(onelock_lease_on_lost(lease, record_loss, &loss));
    OK(onelock_release(a, "job", token(lease), &released));
    CHECK(released && !held(lease));
    OK(onelock_lease_release(lease));
    OK(onelock_lease_free(lease));
    CHECK(loss.calls == 0 && stats(a).lost == 0);
}

/* The first holder's key goes behind its back, and its release then meets the second holder's. */
static void release_stale(const onelock_options *options) {
    onelock_lease *first = take(a, "job", options), *second;
    EXPECT(BUSY, onelock_try_acquire(b, "job", options, &second));
    REDIS("DEL", "job");
    second = take(b, "job", options);
    EXPECT(LOST, onelock_lease_release(first));
    SAME(REDIS("GET", "job") + strlen("str "), token(second));
    OK(onelock_lease_release(second));
    OK(onelock_lease_free(first));
    OK(onelock_lease_free(second));
}

TEST(a_shared_token_does_not_share_the_lock) {
    onelock_lease *lease = take(a, "other", OPTIONS(.token = "constant"));
    SAME(token(lease), "constant");
    OK(onelock_lease_free(lease));
    release_stale(OPTIONS(.token = "constant"));
}

TEST(a_stale_release_spares_the_next_holder) { release_stale(NULL); }

TEST(a_plain_set_nx_lock_excludes_and_is_excluded) {
    SAME(REDIS("SET", "job", "theirs", "NX", "PX", "30000"), "str OK");
    EXPECT(BUSY, attempt(a, "job"));
    REDIS("DEL", "job");
    onelock_lease *lease = take(a, "job", NULL);
    SAME(REDIS("SET", "job", "theirs", "NX", "PX", "30000"), "nil");
    OK(onelock_lease_free(lease));
}

TEST(fences_grow) {
    uint64_t last = 0;
    for (int round = 0; round < 20; round++) {
        if (round == 10) REDIS("FLUSHALL");
        onelock_lease *lease = take(round % 2 ? a : b, "job", NULL);
        CHECK(fence(lease) > last);
        last = fence(lease);
        OK(onelock_lease_free(lease));
    }
}

TEST(waiters_are_served_in_order) {
    onelock_lease *lease = take(a, "job", NULL);
    struct waiter *queue[5];
    for (uint64_t place = 0; place < 5; place++) {
        queue[place] = start_waiter(place % 2 ? a : b, "job", NULL);
        EVENTUALLY(waiters("job") == place + 1);
    }
    uint64_t last = fence(lease), granted;
    OK(onelock_lease_free(lease));
    for (int place = 0; place < 5; place++) {
        OK(join_waiter(queue[place], &granted));
        CHECK(granted > last);
        last = granted;
    }
}

TEST(a_cancelled_acquire_leaves_nothing) {
    onelock_lease *lease = take(a, "job", NULL), *other;
    onelock_cancel *cancel;
    OK(onelock_cancel_new(&cancel));
    const onelock_options *options = OPTIONS(.wait = ONELOCK_FOREVER, .cancel = cancel);
    struct waiter *waiter = start_waiter(b, "job", options);
    EVENTUALLY(waiters("job") == 1);
    OK(onelock_cancel_trigger(cancel));
    EXPECT(CANCELLED, join_waiter(waiter, NULL));
    OK(onelock_cancel_free(cancel));
    EXPECT(CANCELLED, onelock_acquire(b, "free", options, &other));
    OK(onelock_lease_free(lease));
    EVENTUALLY(!anything_left());
}

TEST(close_ends_waits_and_keeps_leases) {
    onelock_lease *lease = take(b, "job", OPTIONS(.ttl = 1000));
    struct waiter *waiter = start_waiter(b, "job", OPTIONS(.wait = ONELOCK_FOREVER));
    EVENTUALLY(waiters("job") == 1);
    OK(onelock_client_close(b));
    EXPECT(CLOSED, join_waiter(waiter, NULL));
    EXPECT(CLOSED, attempt(b, "other"));
    OK(onelock_client_free(b));
    b = NULL;
    sleep_us(1500000);
    OK(onelock_lease_release(lease));
    OK(onelock_lease_free(lease));
    EVENTUALLY(!anything_left());
}
