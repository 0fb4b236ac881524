package dev.onelock.spring;

import java.util.Random;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.scheduling.support.CronExpression;

/** Generates lines from all of Spring's cron grammar. */
final class CronLines {
    private static final String[] MONTHS = "- JAN feb Mar APR MAY JUN JUL AUG SEP OCT NOV DEC".split(" ");
    private static final String[] WEEKDAYS = "SUN MON tue Wed THU FRI SAT SUN".split(" ");

    private final Random random;

    CronLines(Random random) {
        this.random = random;
    }

    /** Whether the line lists its times of day, and so ticks once for each whatever the wall clock does. */
    static boolean namesFixedTimes(String line) {
        if (line.startsWith("@")) {
            return !line.equals("@hourly");
        }
        String[] fields = line.trim().split(" +");
        boolean hourly = CronExpression.parse("0 0 " + fields[2] + " * * *").equals(CronExpression.parse("@hourly"));
        return !hourly && IntStream.range(0, 3).noneMatch(i -> fields[i].matches(".*[*/].*"));
    }

    String any() {
        if (random.nextInt(40) == 0) {
            return oneOf("@yearly", "@annually", "@monthly", "@weekly", "@DAILY", "@midnight", "@hourly");
        }
        String days = oneOf("*", "?", list(this::day), list(this::day));
        String months = oneOf("*", "*", list(() -> entry(1, 12, n -> oneOf(number(n), MONTHS[n]))));
        String weekdays = oneOf("*", "?", list(this::weekday), list(this::weekday));
        return String.join(oneOf(" ", " ", "  "), clock(59), clock(59), clock(23), days, months, weekdays);
    }

    /** Fires every day, mostly in the hours when clocks change. */
    String daily() {
        String hours = oneOf(clock(23), list(() -> oneOf("23", "0", "1", "2", "2", "3", "0-3", "0-23")));
        return String.join(" ", oneOf("0", "0", clock(59)), oneOf("0", "30", "15,45", clock(59)), hours, "* * ?");
    }

    private String clock(int max) {
        return oneOf(number(random.nextInt(max + 1)), list(() -> entry(0, max, this::number)));
    }

    private String day() {
        int n = random.nextInt(1, 32);
        return random.nextBoolean() ? entry(1, 31, this::number) : oneOf("L", "LW", "L-" + n, n + "W", "1W");
    }

    private String weekday() {
        IntFunction<String> name = n -> oneOf(number(n), WEEKDAYS[n]);
        String day = name.apply(random.nextInt(8));
        return random.nextBoolean() ? entry(0, 7, name) : oneOf(day + "L", day + "#" + random.nextInt(1, 7));
    }

    private String entry(int min, int max, IntFunction<String> name) {
        int first = random.nextInt(min, max + 1);
        String start = name.apply(first);
        String range = start + "-" + name.apply(random.nextInt(first == max ? min : first, max + 1));
        String step = "/" + oneOf("1", "2", "3", number(random.nextInt(1, max + 9)), "100000");
        return oneOf("*", start, start, range, range + step, start + step, "*" + step);
    }

    private String list(Supplier<String> entry) {
        return Stream.generate(entry).limit(random.nextInt(3) == 0 ? 3 : 1).collect(Collectors.joining(","));
    }

    private String number(int n) {
        return (random.nextInt(20) == 0 ? oneOf("0", "+") : "") + n;
    }

    private String oneOf(String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
