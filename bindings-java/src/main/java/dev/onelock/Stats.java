package dev.onelock;

import java.time.Duration;

/** A client's counts and times at one moment. */
public final class Stats {
    private final long acquired;
    private final long released;
    private final long lost;
    private final long busy;
    private final long renewalsFailed;
    private final long ticksClaimed;
    private final long ticksSkipped;
    private final long reconnects;
    private final long held;
    private final long waiting;
    private final Duration waitTotal;
    private final Duration waitMax;
    private final Duration holdTotal;
    private final Duration holdMax;

    Stats(Reply reply) {
        acquired = reply.integer();
        released = reply.integer();
        lost = reply.integer();
        busy = reply.integer();
        renewalsFailed = reply.integer();
        ticksClaimed = reply.integer();
        ticksSkipped = reply.integer();
        reconnects = reply.integer();
        held = reply.integer();
        waiting = reply.integer();
        waitTotal = reply.duration();
        waitMax = reply.duration();
        holdTotal = reply.duration();
        holdMax = reply.duration();
    }

    /** Leases granted. */
    public long acquired() {
        return acquired;
    }

    /** Leases released. */
    public long released() {
        return released;
    }

    /** Leases lost. */
    public long lost() {
        return lost;
    }

    /** Attempts and waits that ended without the lock. */
    public long busy() {
        return busy;
    }

    /** Renewals that failed. */
    public long renewalsFailed() {
        return renewalsFailed;
    }

    /** Ticks that were ours to run. */
    public long ticksClaimed() {
        return ticksClaimed;
    }

    /** Ticks that were not. */
    public long ticksSkipped() {
        return ticksSkipped;
    }

    /** Connections that were replaced. */
    public long reconnects() {
        return reconnects;
    }

    /** Leases held now. */
    public long held() {
        return held;
    }

    /** Callers waiting now. */
    public long waiting() {
        return waiting;
    }

    /** The sum of the waits for a lock. */
    public Duration waitTotal() {
        return waitTotal;
    }

    /** The longest wait for a lock. */
    public Duration waitMax() {
        return waitMax;
    }

    /** The sum of the times for which leases were held. */
    public Duration holdTotal() {
        return holdTotal;
    }

    /** The longest time for which a lease was held. */
    public Duration holdMax() {
        return holdMax;
    }

    @Override
    public String toString() {
        return "Stats[acquired=" + acquired + ", released=" + released + ", lost=" + lost + ", busy=" + busy
                + ", held=" + held + ", waiting=" + waiting + "]";
    }
}
