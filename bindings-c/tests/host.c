/* Being a good guest in a C process: signals, descriptors and threads. */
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
