package dev.onelock.spring;

import java.util.Arrays;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.context.PropertyPlaceholderAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Starts applications in this JVM, with the auto-configuration that a real one gets. */
final class Apps {
    static final int BOOT = Integer.parseInt(SpringBootVersion.getVersion().split("\\.")[0]);
    static final String REDIS = BOOT == 2 ? "spring.redis." : "spring.data.redis.";

    private Apps() {
    }

    static boolean isBoot2() {
        return BOOT == 2;
    }

    /** A property that starts with {@code redis.} gets this version's prefix. */
    static SpringApplicationBuilder builder(String... properties) {
        return builder(Full.class, properties);
    }

    /** An application with no auto-configuration but the starter's, which starts many times faster. */
    static SpringApplicationBuilder bare(String... properties) {
        return builder(Bare.class, properties).properties("logging.level.org.springframework=off");
    }

    static ConfigurableApplicationContext start(Class<?> bean, String... properties) {
        return builder(properties).sources(bean).run();
    }

    private static SpringApplicationBuilder builder(Class<?> base, String... properties) {
        return new SpringApplicationBuilder(base).registerShutdownHook(false).properties(
                Arrays.stream(properties).map(line -> line.replaceFirst("^redis\\.", REDIS)).toArray(String[]::new));
    }

    @EnableAutoConfiguration
    static class Full {
    }

    @ImportAutoConfiguration({PropertyPlaceholderAutoConfiguration.class, OnelockAutoConfiguration.class})
    static class Bare {
    }
}
