package dev.onelock.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onelock.Lease;
import dev.onelock.LockClient;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.expression.spel.standard.SpelExpressionParser;

class ActuatorTest {
    /** Through an expression, since the endpoint's types moved in Spring Boot 4. */
    private static String health(ConfigurableApplicationContext context) {
        return new SpelExpressionParser().parseExpression("healthForPath('onelock')?.status?.code")
                .getValue(context.getBean("healthEndpoint"), String.class);
    }

    @Test
    void health_follows_redis_and_can_be_turned_off() {
        try (Redis redis = new Redis("single")) {
            String url = "onelock.url=" + redis.get("url");
            try (ConfigurableApplicationContext context = Apps.builder(url, "onelock.timeout=2s").run()) {
                assertThat(health(context)).isEqualTo("UP");
                redis.ask("kill");
                assertThat(health(context)).isEqualTo("DOWN");
            }
            try (var off = Apps.builder(url, "management.health.onelock.enabled=false").run()) {
                assertThat(health(off)).isNull();
            }
        }
    }

    @Test
    void meters_count_what_the_client_did() throws InterruptedException {
        try (Redis redis = new Redis("single");
             ConfigurableApplicationContext context = Apps.builder("onelock.url=" + redis.get("url")).run()) {
            MeterRegistry meters = context.getBean(MeterRegistry.class);
            Lease lease = context.getBean(LockClient.class).acquire("a");
            assertThat(meters.get("onelock.held").gauge().value()).isEqualTo(1);
            Thread.sleep(20);
            lease.release();
            assertThat(meters.get("onelock.held").gauge().value()).isZero();
            assertThat(meters.get("onelock.acquired").functionCounter().count()).isEqualTo(1);
            assertThat(meters.get("onelock.lost").functionCounter().count()).isZero();
            assertThat(meters.get("onelock.hold").functionTimer().mean(TimeUnit.MILLISECONDS)).isBetween(19.0, 3e4);
        }
    }
}
