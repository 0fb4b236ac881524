package dev.onelock.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onelock.Lease;
import dev.onelock.LockClient;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** The locks are in the application's own database, or else the start-up fails. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DatabaseTest {
    private static final String DATA_REDIS = Apps.BOOT < 4
            ? "org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration"
            : "org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration";

    private final Redis redis = new Redis("sentinel");

    @AfterAll
    void stop() {
        redis.close();
    }

    /** {@code locks} is where release 0.1.0 put the locks. This version of Spring Boot is asked where it goes. */
    @ParameterizedTest
    @CsvSource({"'',,0,false", "'',2,2,false", "/,2,2,false", "/2,,2,false", "/2,2,2,false", "/2,3,2,false",
        "/0,3,0,false", "'',2,2,true", "/2,,2,true"})
    void locks_never_move_and_never_part_from_the_application_in_silence(
            String path, Integer database, int locks, boolean sentinel) throws ClassNotFoundException {
        List<String> settings = new ArrayList<>(List.of("redis.url=redis://127.0.0.1:" + redis.get("port") + path));
        if (database != null) {
            settings.add("redis.database=" + database);
        }
        if (sentinel) {
            settings.addAll(List.of("redis.sentinel.master=mymaster", "redis.sentinel.nodes=" + redis.nodes()));
        }
        String[] properties = settings.toArray(String[]::new);

        int applications;
        SpringApplicationBuilder pinned = Apps.bare(properties).properties("onelock.database=" + locks);
        try (ConfigurableApplicationContext context = pinned.sources(Class.forName(DATA_REDIS)).run()) {
            applications = context.getBean(LettuceConnectionFactory.class).getDatabase();
            assertLocksIn(locks, context);
        }
        if (applications == locks) {
            try (ConfigurableApplicationContext context = Apps.bare(properties).run()) {
                assertLocksIn(locks, context);
            }
        } else {
            assertThatThrownBy(() -> Apps.bare(properties).run().close())
                    .hasStackTraceContaining("the application uses Redis database " + applications)
                    .hasStackTraceContaining("Set onelock.database=" + locks + " to keep");
        }
    }

    @Test
    void an_own_url_takes_no_database_beside_it() {
        assertThatThrownBy(() -> Apps.bare("onelock.url=" + redis.get("url"), "onelock.database=1").run().close())
                .hasStackTraceContaining("put the number in the URL's path");
    }

    private void assertLocksIn(int database, ConfigurableApplicationContext context) {
        try (Lease lease = context.getBean(LockClient.class).tryAcquire("a").orElseThrow()) {
            redis.ask("cmd", "SELECT", String.valueOf(database));
            assertThat(redis.ask("cmd", "GET", "a")).isEqualTo("str " + lease.token());
        }
    }
}
