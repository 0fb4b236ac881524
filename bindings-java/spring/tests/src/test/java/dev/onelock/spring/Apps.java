package dev.onelock.spring;

import java.util.Arrays;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Starts applications in this JVM, with the auto-configuration that a real one gets. */
final class Apps {
    static final int BOOT = Integer.parseInt(SpringBootVersion.getVersion().split("\\.")[0]);
    static final String REDIS = BOOT == 2 ? "spring.redis." : "spring.data.redis.";

    private Apps() {
    }

    static SpringApplicationBuilder builder(String... properties) {
        return new SpringApplicationBuilder(Base.class).registerShutdownHook(false).properties(
                Arrays.stream(properties).map(line -> line.replaceFirst("^redis\\.", REDIS)).toArray(String[]::new));
    }

    /** A property that starts with {@code redis.} gets this version's prefix. */
    static ConfigurableApplicationContext start(Class<?> bean, String... properties) {
        return builder(properties).sources(bean).run();
    }

    @EnableAutoConfiguration
    static class Base {
    }
}
