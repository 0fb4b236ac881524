/* Being a good guest in a C process: signals, descriptors, threads, fork and exit. */
#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* Shutting a socket for writing has the effect of a peer's reset, without a race against the library noticing. */
static void write_to_broken_sockets(const onelock_client *client) {
    signal(SIGPIPE, SIG_DFL);
    OK(attempt(client, "job"));
    int broken = 0;
    for (int fd = 3; fd < 256; fd++) broken += fcntl(fd, F_GETFD) == FD_CLOEXEC && shutdown(fd, SHUT_WR) == 0;
    CHECK(broken > 0);
    OK(attempt(client, "job"));
    CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

TEST(a_broken_connection_raises_no_sigpipe) { write_to_broken_sockets(a); }

TEST_ON(a_broken_tls_connection_raises_no_sigpipe, "tls") {
    onelock_client_options *options = client_options();
    OK(onelock_client_options_set_tls_ca_file(options, deployment("ca")));
    onelock_client *client = connect_to(url, options);
    write_to_broken_sockets(client);
    OK(onelock_client_free(client));
}

static void do_nothing(int signal) { (void)signal; }

TEST(signal_handlers_do_not_disturb_a_wait) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    onelock_lease *lease = take(a, "job", NULL);
    struct waiter *waiter = start_waiter(b, "job", NULL);
    EVENTUALLY(pthread_kill(waiter->thread, SIGUSR1) == 0 && waiters("job") == 1);
    for (int count = 0; count < 50; count++, sleep_us(1000)) CHECK(pthread_kill(waiter->thread, SIGUSR1) == 0);
    OK(onelock_lease_free(lease));
    OK(join_waiter(waiter, NULL));
}

TEST(the_engine_takes_no_signal_that_the_program_waits_for) {
    onelock_lease *lease = take(a, "job", OPTIONS(.ttl = 1000));
    sigset_t term;
    int received;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &term, NULL);
    kill(getpid(), SIGTERM);
    sleep_us(100000);
    CHECK(sigwait(&term, &received) == 0 && received == SIGTERM);
    OK(onelock_lease_free(lease));
}

TEST(descriptors_are_close_on_exec) {
    bool inherited[256];
    int ours = 0;
    for (int fd = 0; fd < 256; fd++) inherited[fd] = fcntl(fd, F_GETFD) == 0;
    onelock_lease *lease = take(a, "job", OPTIONS(.ttl = 1000));
    struct waiter *waiter = start_waiter(b, "job", NULL);
    EVENTUALLY(waiters("job") == 1 && strstr(REDIS("CLIENT", "LIST"), " sub=1 "));
    for (int fd = 0; fd < 256; fd++) {
        CHECK(inherited[fd] || fcntl(fd, F_GETFD) != 0);
        ours += fcntl(fd, F_GETFD) == FD_CLOEXEC;
    }
    CHECK(ours > 4);
    OK(onelock_lease_free(lease));
    OK(join_waiter(waiter, NULL));
}

static int add_slowly(const onelock_lease *lease, void *counter) {
    (void)lease;
    int before = *(atomic_int *)counter;
    sleep_us(100);
    *(atomic_int *)counter = before + 1;
    return 0;
}

static void *add_fifty(void *counter) {
    for (int round = 0; round < 50; round++) OK(onelock_with_lock(a, "counter", NULL, add_slowly, counter));
    return NULL;
}

TEST(threads_share_a_client) {
    pthread_t threads[8];
    atomic_int counter = 0;
    for (int index = 0; index < 8; index++) CHECK(pthread_create(&threads[index], NULL, add_fifty, &counter) == 0);
    for (int index = 0; index < 8; index++) pthread_join(threads[index], NULL);
    CHECK(counter == 400);
}

TEST(a_frozen_redis_is_a_loss_by_the_deadline) {
    onelock_lease *lease = take(a, "job", OPTIONS(.ttl = 1000));
    struct loss loss = {0};
    OK(onelock_lease_on_lost(lease, record_loss, &loss));
    TESTBED("freeze");
    sleep_us(1000000);
    CHECK(!held(lease));
    EVENTUALLY(loss.calls == 1);
    SAME(loss.reason, "unreachable");
    TESTBED("thaw");
    OK(onelock_lease_free(lease));
}

TEST(after_a_fork_both_work_and_the_child_leaves_the_parents_lease_alone) {
    onelock_lease *lease = take(a, "job", NULL);
    struct loss loss = {0};
    OK(onelock_lease_on_lost(lease, record_loss, &loss));
    pid_t child = fork();
    if (child == 0) {
        CHECK(!held(lease));
        OK(onelock_lease_release(lease));
        OK(onelock_lease_free(lease));
        EXPECT(BUSY, attempt(a, "job"));
        onelock_lease *own = take(a, "child", OPTIONS(.ttl = 1000));
        sleep_us(1500000);
        OK(onelock_lease_check(own));
        OK(onelock_at_exit());
        _exit(0);
    }
    for (int round = 0; round < 100; round++) OK(attempt(a, "parent"));
    CHECK(exit_status(child) == 0 && !exists("child") && loss.calls == 0);
    OK(onelock_lease_release(lease));
    OK(onelock_lease_free(lease));
}

static onelock_lease *volatile left_open[2];

/* Runs `program` in a child that then calls exit(), which must be silent. Gives the time that exit() took. */
static int64_t time_to_exit(void (*program)(void)) {
    int output[2], clock[2];
    int64_t ended;
    char text[512] = "";
    CHECK(pipe(output) == 0 && pipe(clock) == 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(output[1], STDERR_FILENO);
        program();
        ended = now_ms();
        exit(write(clock[1], &ended, sizeof ended) != sizeof ended);
    }
    close(output[1]);
    close(clock[1]);
    CHECK(read(output[0], text, sizeof text - 1) >= 0);
    SAME(text, "");
    CHECK(exit_status(child) == 0 && read(clock[0], &ended, sizeof ended) == sizeof ended);
    return now_ms() - ended;
}

static void hold_two(void) {
    left_open[0] = take(a, "renewing", NULL);
    left_open[1] = take(a, "passed-on", OPTIONS(.no_renew = true));
}

static void hold_two_and_close(void) {
    hold_two();
    OK(onelock_client_close(a));
}

static void hold_two_and_freeze(void) {
    hold_two();
    TESTBED("freeze");
}

TEST(exit_releases_renewing_leases_with_or_without_close) {
    time_to_exit(hold_two);
    CHECK(!exists("renewing") && exists("passed-on"));
    REDIS("FLUSHALL");
    time_to_exit(hold_two_and_close);
    CHECK(!exists("renewing") && exists("passed-on"));
}

TEST(exit_is_prompt_when_redis_is_frozen) {
    /* A leak checker spends time of its own after the program's end. */
    CHECK(time_to_exit(hold_two_and_freeze) < (getenv("CHECKED") ? 4000 : 1000));
}

static bool handler_is_armed;

static void use_locks_at_exit(void) {
    if (!handler_is_armed) return;
    OK(onelock_lease_check(left_open[0]));
    EXPECT(BUSY, attempt(b, "renewing"));
    CHECK(strstr(onelock_last_error(), "renewing"));
    OK(onelock_with_lock(a, "in-handler", OPTIONS(.min_hold = 30000), count_run, &(int){0}));
    left_open[1] = take(a, "left-by-handler", NULL);
}

/* Registered before the first client is made, so it runs after any handler that onelock might register then. */
__attribute__((constructor)) static void register_handler(void) { atexit(use_locks_at_exit); }

static void arm_and_hold(void) {
    handler_is_armed = true;
    left_open[0] = take(a, "renewing", NULL);
    EXPECT(BUSY, attempt(b, "renewing"));
}

TEST(the_users_atexit_handler_can_use_locks) {
    time_to_exit(arm_and_hold);
    CHECK(exists("in-handler") && !exists("renewing") && !exists("left-by-handler"));
}
