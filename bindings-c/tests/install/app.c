/* A user's program, in the common subset of C and C++. It leaves its lock for exit() to release. */
#include <onelock.h>
#include <stdio.h>
#include <stdlib.h>

static onelock_client *locks;
static onelock_lease *lease;

static void still_held(void) {
    if (onelock_lease_check(lease) != ONELOCK_OK) abort();
}

int main(void) {
    atexit(still_held);
    if (onelock_client_new(getenv("ONELOCK_URL"), NULL, &locks) || onelock_try_acquire(locks, "job", NULL, &lease)) {
        fprintf(stderr, "%s\n", onelock_last_error());
        return 1;
    }
    printf("locked with onelock %s\n", onelock_version());
    return 0;
}
