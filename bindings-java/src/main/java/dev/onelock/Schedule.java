package dev.onelock;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;

/** When a job's ticks fall. Immutable; a bad one throws {@link InvalidArgumentException} where it is made. */
public final class Schedule extends Options {
    private Schedule(Map<String, Object> values) {
        super(values);
    }

    /**
     * Five fields, or six with seconds first, as Spring writes them. The zone is the JVM's default at this call,
     * which is the one that its schedulers use.
     */
    public static Schedule cron(String expression) {
        Schedule zoned = new Schedule(blank().copyWith("zone", ZoneId.systemDefault().getId()));
        return zoned.with("cron", Objects.requireNonNull(expression, "expression"));
    }

    /** At most one run for each period, for schedulers that count from their own start. */
    public static Schedule every(Duration period) {
        return blank().with("every", Objects.requireNonNull(period, "period"));
    }

    /** The scheduled time itself, for schedulers that supply it. */
    public static Schedule tick(Instant time) {
        return blank().with("tick", Objects.requireNonNull(time, "time"));
    }

    /** The next run anywhere starts no sooner than {@code gap} after the last one ended: Spring's fixedDelay. */
    public static Schedule delay(Duration gap) {
        return blank().with("delay", Objects.requireNonNull(gap, "gap"));
    }

    /** The zone of a cron line. */
    public Schedule zone(ZoneId zone) {
        return with("zone", Objects.requireNonNull(zone, "zone").getId());
    }

    /** The zone of a cron line by name, such as {@code Europe/Paris}. */
    public Schedule zone(String zone) {
        try {
            return zone(ZoneId.of(zone));
        } catch (DateTimeException unknownToTheJvm) {
            return with("zone", zone);
        }
    }

    /** A cron call later than this after its tick claims nothing. 5 minutes by default. */
    public Schedule maxLate(Duration maxLate) {
        return with("max_late", Objects.requireNonNull(maxLate, "maxLate"));
    }

    private static Schedule blank() {
        return new Schedule(Collections.emptyMap());
    }

    private Schedule with(String name, Object value) {
        Schedule schedule = new Schedule(copyWith(name, value));
        Calls.now(new Request(Op.CHECK_SCHEDULE).options(schedule));
        return schedule;
    }
}
