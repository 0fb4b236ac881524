package dev.onelock;

import java.nio.charset.StandardCharsets;

/** What a request asks for. The native library knows each by its name; see {@code ops.rs}. */
enum Op {
    FREE, RESUME, CHECK_OPTIONS, CHECK_SCHEDULE, FAIL_AS_RELEASED, TABLE, OPEN, NEXT_EVENTS, CLOSE_EVENTS,
    CLOSE, SET_CREDENTIALS, STATS, EVENTS, ACQUIRE, TRY_ACQUIRE, CLAIM_TICK, IS_HELD, EXTEND_TOKEN, RELEASE_TOKEN,
    INSPECT, REVOKE, REVOKE_NOW, LOCK, TRY_LOCK, REENTER, ENTER, LEAVE, DEPTH, ENTERED_LEASE, HELD_BY,
    ACCEPT, HELD, REMAINING, CHECK, LOST, EXTEND, FINISH, END_WORK, UNDO;

    final byte[] utf8 = name().getBytes(StandardCharsets.UTF_8);
}
