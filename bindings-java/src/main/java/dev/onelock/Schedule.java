package dev.onelock;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Objects;

/** When a job's ticks fall. Immutable; a bad one throws {@link InvalidArgumentException} where it is made. */
public final class Schedule extends Options<Schedule.Key> {
    private Schedule(Object[] values) {
        super(values);
    }

    /**
     * Five fields, or six with seconds first, as Spring writes them. The zone is the JVM's default, which is the one
     * that its schedulers use.
     */
    public static Schedule cron(String expression) {
        Schedule zoned = new Schedule(blank().copyWith(Key.ZONE, ZoneId.systemDefault().getId()));
        return zoned.with(Key.CRON, Objects.requireNonNull(expression, "expression"));
    }

    /** At most one run for each period, for schedulers that count from their own start. */
    public static Schedule every(Duration period) {
        return blank().with(Key.EVERY, Objects.requireNonNull(period, "period"));
    }

    /** The scheduled time itself, for schedulers that supply it. */
    public static Schedule tick(Instant time) {
        return blank().with(Key.TICK, Objects.requireNonNull(time, "time"));
    }

    /** The next run anywhere starts no sooner than {@code gap} after the last one ended: Spring's fixedDelay. */
    public static Schedule delay(Duration gap) {
        return blank().with(Key.DELAY, Objects.requireNonNull(gap, "gap"));
    }

    /** The zone of a cron line. */
    public Schedule zone(ZoneId zone) {
        return with(Key.ZONE, Objects.requireNonNull(zone, "zone").getId());
    }

    /** The zone of a cron line by name, such as {@code Europe/Paris}. */
    public Schedule zone(String zone) {
        try {
            return zone(ZoneId.of(zone));
        } catch (DateTimeException unknownToTheJvm) {
            return with(Key.ZONE, zone);
        }
    }

    /** A cron call later than this after its tick claims nothing. 5 minutes by default. */
    public Schedule maxLate(Duration maxLate) {
        return with(Key.MAX_LATE, Objects.requireNonNull(maxLate, "maxLate"));
    }

    private static Schedule blank() {
        return new Schedule(new Object[Key.values().length]);
    }

    private Schedule with(Key key, Object value) {
        Schedule schedule = new Schedule(copyWith(key, value));
        Calls.now(new Request(Op.CHECK_SCHEDULE).options(schedule));
        return schedule;
    }

    /** In the order in which the native library reads them. */
    enum Key {
        CRON, EVERY, TICK, DELAY, ZONE, MAX_LATE
    }
}
