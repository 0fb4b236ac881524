/* The C driver, with one thread for each caller. The requests are described in bench/runner/driver.py. */
#define _POSIX_C_SOURCE 200809L

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "onelock.h"

enum { MAX_CALLERS = 64, NAME_SIZE = 128, REQUEST_SIZE = 512, LINE_SIZE = 4096 };

struct library;

struct caller {
    const struct library *library;
    char name[NAME_SIZE];
    int socket;
    char acquire[REQUEST_SIZE], release[REQUEST_SIZE];
    pthread_t thread;
    double end;
    long cycles;
};

/* The floor is the library that has no client. */
struct library {
    onelock_client *client;
    onelock_options *options;
    int count;
    struct caller callers[MAX_CALLERS];
};

static void require(bool succeeded, const char *what) {
    if (!succeeded) {
        fprintf(stderr, "C driver: %s\n", what);
        exit(1);
    }
}

static void check(onelock_status status) {
    if (status != ONELOCK_OK) require(false, onelock_last_error());
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void encode(char *request, int count, const char *const *words) {
    int length = sprintf(request, "*%d\r\n", count);
    for (int i = 0; i < count; i++) {
        require(words[i] && length + strlen(words[i]) + 16 < REQUEST_SIZE, "a word is missing or too long");
        length += sprintf(request + length, "$%zu\r\n%s\r\n", strlen(words[i]), words[i]);
    }
}

static void connect_floor(struct caller *caller, const char *url) {
    const int on = 1;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    address.sin_port = htons((uint16_t)atoi(strrchr(url, ':') + 1));
    caller->socket = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(caller->socket, (struct sockaddr *)&address, sizeof address) == 0, "cannot connect");
    setsockopt(caller->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const char *token = getenv("FLOOR_TOKEN");
    encode(caller->acquire, 6, (const char *[]){"SET", caller->name, token, "NX", "PX", "30000"});
    encode(caller->release, 5, (const char *[]){"EVALSHA", getenv("FLOOR_SCRIPT"), "1", caller->name, token});
}

static void exchange(int socket, const char *request, const char *expected) {
    char reply[256] = {0};
    bool answered = write(socket, request, strlen(request)) > 0 && read(socket, reply, sizeof reply - 1) > 0;
    require(answered && strcmp(reply, expected) == 0, "Redis refused the floor's request");
}

static void *run_caller(void *argument) {
    struct caller *caller = argument;
    const struct library *library = caller->library;
    caller->cycles = 0;
    do {
        if (library->client) {
            onelock_lease *lease;
            check(onelock_acquire(library->client, caller->name, library->options, &lease));
            check(onelock_lease_release(lease));
            onelock_lease_free(lease);
        } else {
            exchange(caller->socket, caller->acquire, "+OK\r\n");
            exchange(caller->socket, caller->release, ":1\r\n");
        }
        caller->cycles++;
    } while (now() < caller->end);
    return NULL;
}

static long repeat(struct library *library, double seconds) {
    struct caller *callers = library->callers;
    double end = now() + seconds;
    for (int i = 0; i < library->count; i++) {
        callers[i].end = end;
        if (i > 0) require(pthread_create(&callers[i].thread, NULL, run_caller, &callers[i]) == 0, "no thread");
    }
    run_caller(&callers[0]);
    long total = 0;
    for (int i = 0; i < library->count; i++) {
        if (i > 0) pthread_join(callers[i].thread, NULL);
        total += callers[i].cycles;
    }
    return total;
}

static void open_library(struct library *library, const char *which, const char *url, const char *name, int count) {
    require(count >= 1 && count <= MAX_CALLERS, "too many callers");
    if (strcmp(which, "floor") != 0) {
        check(onelock_client_new(url, NULL, &library->client));
        check(onelock_options_new(&library->options));
        check(onelock_options_set_await_release(library->options, strcmp(which, "onelock-no-wait") != 0));
    }
    library->count = count;
    for (int i = 0; i < count; i++) {
        struct caller *caller = &library->callers[i];
        caller->library = library;
        require(snprintf(caller->name, NAME_SIZE, "%s:%d", name, i) < NAME_SIZE, "the name is too long");
        if (!library->client) connect_floor(caller, url);
    }
}

static void close_library(struct library *library) {
    for (int i = 0; i < library->count && !library->client; i++) close(library->callers[i].socket);
    onelock_options_free(library->options);
    onelock_client_free(library->client);
    memset(library, 0, sizeof *library);
}

int main(void) {
    static struct library ours, bare;
    char line[LINE_SIZE];
    while (fgets(line, sizeof line, stdin)) {
        const char *fields[7] = {0};
        int count = 0;
        for (char *field = strtok(line, "\t\n"); field && count < 7; field = strtok(NULL, "\t\n")) {
            fields[count++] = field;
        }
        struct library *library = count > 1 && strcmp(fields[1], "floor") == 0 ? &bare : &ours;
        long answer = 0;
        if (count == 7 && strcmp(fields[0], "open") == 0) {
            open_library(library, fields[1], fields[3], fields[5], atoi(fields[6]));
        } else if (count == 3 && strcmp(fields[0], "repeat") == 0) {
            answer = repeat(library, atof(fields[2]) / 1000);
        } else {
            require(count == 1 && strcmp(fields[0], "close") == 0, "unknown request");
            close_library(&ours);
            close_library(&bare);
        }
        printf("%ld\n", answer);
        fflush(stdout);
    }
    return 0;
}
