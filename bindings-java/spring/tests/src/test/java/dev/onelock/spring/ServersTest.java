package dev.onelock.spring;

import static dev.onelock.spring.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onelock.Lease;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/**
 * Applications in processes of their own. A stalled JVM never fires the ticks it slept through, so the tests wait for
 * an unbroken run of ticks, and allow no duplicate at any time.
 */
@Tag("any-boot")
@Tag("newest-boot")
class ServersTest {
    private static <T> List<T> both(Program one, Program other, Function<Program, List<T>> output) {
        return Stream.of(one, other).map(output).flatMap(List::stream).toList();
    }

    private static void awaitUnbrokenRun(String prefix, long after, int step, int length, Program one, Program other) {
        eventually(length + " ticks in a row", () -> {
            List<Long> ticks = both(one, other, server -> server.numbers(prefix));
            return ticks.stream().anyMatch(first -> first > after
                    && LongStream.range(0, length).allMatch(i -> ticks.contains(first + i * step)));
        }, one, other);
    }

    private static long now() {
        return Instant.now().getEpochSecond();
    }

    private static Program example(String name, String argument) {
        String jar = Program.path("ONELOCK_EXAMPLES") + "/" + name + "/target/" + name + ".jar";
        return new Program(Program.java("-jar", jar, argument));
    }

    @EnableScheduling
    static class Server {
        public static void main(String[] url) {
            Apps.start(Server.class, "onelock.url=" + url[0], "spring.task.scheduling.pool.size=2");
            System.out.println("started " + now());
        }

        @Scheduled(cron = "0/1 * * * * ?")
        @RunOnce(value = "quick", ttl = "2s")
        void quick() throws InterruptedException {
            System.out.println("sent " + Lease.current().tick().orElseThrow().getEpochSecond());
            Thread.sleep(1);
        }

        /** Longer than the skew plus a period, so that the slower server brings a new tick in mid-run. */
        @Scheduled(cron = "0/1 * * * * ?")
        @RunOnce("slow")
        void slow() throws InterruptedException {
            System.out.println("slow " + System.nanoTime() + " start");
            Thread.sleep(4500);
            System.out.println("slow " + System.nanoTime() + " end");
        }
    }

    private static Program server(Redis redis, String clockOffset) {
        List<String> command = new ArrayList<>(List.of("env", "FAKETIME_FORCE_MONOTONIC_FIX=0",
                "faketime", "-m", "--exclude-monotonic", "-f", clockOffset));
        command.addAll(
                Program.java("-cp", System.getProperty("java.class.path"), Server.class.getName(), redis.get("url")));
        return new Program(command);
    }

    @Test
    void servers_three_seconds_apart_run_each_tick_once_and_one_carries_on_alone() {
        try (Redis redis = new Redis("single"); Program behind = server(redis, "+0");
             Program ahead = server(redis, "+3")) {
            behind.awaitLine("started ");
            ahead.awaitLine("started ");
            awaitUnbrokenRun("sent ", now(), 1, 8, ahead, behind);
            eventually("a tick from the future", () -> ahead.numbers("sent ").contains(now() + 3), ahead);
            eventually("two slow runs", () -> both(ahead, behind, server -> server.lines("slow ")).size() >= 4);
            List<String> slowSteps = both(ahead, behind, server -> server.lines("slow ")).stream()
                    .sorted(Comparator.comparing(line -> Long.valueOf(line.split(" ")[0])))
                    .map(line -> line.split(" ")[1]).toList();
            assertThat(String.join(" ", slowSteps)).matches("(start end ?)+(start)?");

            ahead.close();
            long last = Collections.max(ahead.numbers("sent "));
            awaitUnbrokenRun("sent ", last, 1, 3, ahead, behind);
            List<Long> sent = both(ahead, behind, server -> server.numbers("sent "));
            System.out.println("ahead sent " + ahead.numbers("sent ") + ", behind " + behind.numbers("sent "));
            assertThat(sent).doesNotHaveDuplicates();
        }
    }

    @Test
    void the_sms_example_sends_once_on_sentinel_and_survives_a_failover() {
        try (Redis redis = new Redis("sentinel");
             Program production = example("spring-sms", "--SENTINELS=" + redis.nodes());
             Program canary = example("spring-sms", "--SENTINELS=" + redis.nodes())) {
            for (Program server : List.of(production, canary)) {
                eventually("the start", () -> server.lines("").toString().contains("Started SmsApplication"), server);
            }
            awaitUnbrokenRun("sent ", now(), 1, 4, production, canary);
            redis.ask("kill");
            awaitUnbrokenRun("sent ", now() + 1, 1, 3, production, canary);
            assertThat(both(production, canary, server -> server.numbers("sent "))).doesNotHaveDuplicates();
        }
    }

    @Test
    void the_rescheduled_example_changes_its_cron_on_cluster_with_no_double_run() {
        try (Redis redis = new Redis("cluster");
             Program one = example("spring-rescheduled", "--CLUSTER_NODES=" + redis.nodes());
             Program other = example("spring-rescheduled", "--CLUSTER_NODES=" + redis.nodes())) {
            for (int step : new int[] {2, 1}) {
                for (Program server : List.of(one, other)) {
                    server.send("*/" + step + " * * * * *");
                    server.awaitLine("scheduled */" + step);
                }
                one.send("every day");
                awaitUnbrokenRun("report ", now(), step, 3, one, other);
            }
            assertThat(one.awaitLine("refused ")).contains("bad cron line");
            assertThat(both(one, other, server -> server.numbers("report "))).doesNotHaveDuplicates();
        }
    }
}
