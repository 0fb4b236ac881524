/* Makes a Redis server think that it started two hours ago, by setting `time` back until its event loop first runs. */
#define _GNU_SOURCE
#include <stddef.h>
#include <sys/epoll.h>
#include <time.h>

static volatile time_t age = 2 * 3600;

time_t time(time_t *result) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    time_t seconds = now.tv_sec - age;
    if (result) {
        *result = seconds;
    }
    return seconds;
}

int epoll_wait(int descriptor, struct epoll_event *events, int most, int timeout) {
    age = 0;
    return epoll_pwait(descriptor, events, most, timeout, NULL);
}
