package dev.onelock.spring;

import dev.onelock.LockClient;
import dev.onelock.LockOptions;
import dev.onelock.Schedule;
import dev.onelock.TickResult;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.format.datetime.standard.DurationFormatterUtils;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.Schedules;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;
import org.springframework.util.StringValueResolver;

/** What the annotations on one {@link RunOnce} method ask for. */
final class Job {
    /** From 6.2 on, Spring reads {@code fixedRateString} with a parser that also takes {@code 1h30m}. */
    private static final boolean SPRING_PARSES_DURATIONS = ClassUtils.isPresent(
            "org.springframework.format.datetime.standard.DurationFormatterUtils", Job.class.getClassLoader());

    private final StringValueResolver placeholders;
    private final ResolvableType returnType;
    private final String name;
    private final LockOptions options;
    /** Null when the cron is "-", so that only direct calls arrive. */
    private final Schedule schedule;

    Job(Method method, ResolvableType returnType, RunOnce once, StringValueResolver placeholders) {
        this.returnType = returnType;
        this.placeholders = placeholders;
        Set<Scheduled> schedules =
                AnnotatedElementUtils.getMergedRepeatableAnnotations(method, Scheduled.class, Schedules.class);
        Assert.isTrue(!schedules.isEmpty(), "it has no @Scheduled; with a TaskScheduler, use LockClient.once");
        Assert.isTrue(schedules.size() == 1, "it has several @Scheduled; give each a method and a name of its own");

        name = resolve(once.value());
        options = lockOptions(once);
        options.check(name);
        Schedule ticks = schedule(schedules.iterator().next());
        schedule = ticks == null ? null : duration("maxLate", once.maxLate()).map(ticks::maxLate).orElse(ticks);
    }

    String name() {
        return name;
    }

    Object run(LockClient locks, MethodInvocation call) throws Throwable {
        if (schedule == null) {
            return locks.withLock(name, options, lease -> call.proceed());
        }
        TickResult<Object> result = locks.runOnce(name, schedule, options, lease -> call.proceed());
        return result.ran() ? result.value().orElse(null) : ReturnTypes.skipped(returnType);
    }

    private LockOptions lockOptions(RunOnce once) {
        LockOptions chosen = LockOptions.defaults();
        chosen = duration("ttl", once.ttl()).map(chosen::ttl).orElse(chosen);
        chosen = duration("maxHold", once.maxHold()).map(chosen::maxHold).orElse(chosen);
        return duration("minHold", once.minHold()).map(chosen::minHold).orElse(chosen);
    }

    /** Spring itself refuses a {@code @Scheduled} that sets more than one of these. */
    private Schedule schedule(Scheduled scheduled) {
        String cron = resolve(scheduled.cron());
        if (cron.equals(Scheduled.CRON_DISABLED)) {
            return null;
        }
        if (!cron.isEmpty()) {
            String zone = resolve(scheduled.zone());
            Schedule local = Schedule.cron(cron);
            return StringUtils.hasText(zone) ? local.zone(StringUtils.parseTimeZoneString(zone).toZoneId()) : local;
        }
        Duration rate = period(scheduled.fixedRate(), scheduled.fixedRateString(), scheduled.timeUnit());
        if (rate != null) {
            return Schedule.every(rate);
        }
        Duration delay = period(scheduled.fixedDelay(), scheduled.fixedDelayString(), scheduled.timeUnit());
        Assert.notNull(delay, "its @Scheduled has no cron, fixedRate or fixedDelay");
        return Schedule.delay(delay);
    }

    private Duration period(long amount, String text, TimeUnit unit) {
        String resolved = resolve(text);
        if (resolved.isEmpty()) {
            return amount < 0 ? null : Duration.ofNanos(unit.toNanos(amount));
        }
        if (resolved.matches("\\+?\\d+")) {
            return period(Long.parseLong(resolved), "", unit);
        }
        return SPRING_PARSES_DURATIONS ? DurationFormatterUtils.detectAndParse(resolved) : Duration.parse(resolved);
    }

    private Optional<Duration> duration(String attribute, String text) {
        try {
            return Optional.of(resolve(text)).filter(StringUtils::hasText).map(DurationStyle::detectAndParse);
        } catch (IllegalArgumentException bad) {
            throw new IllegalArgumentException(attribute + ": " + bad.getMessage(), bad);
        }
    }

    private String resolve(String text) {
        String resolved = placeholders.resolveStringValue(text);
        // Some contexts leave an unknown placeholder as it is, and it would then become the job's name.
        Assert.isTrue(resolved == null || !resolved.contains("${"), () -> "could not resolve " + text);
        return resolved == null ? "" : resolved;
    }
}
