package dev.onelock.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onelock.InvalidArgumentException;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.ResolvableType;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Mono;

class ReturnTypesTest {
    private static final String LISTENABLE_FUTURE = "org.springframework.util.concurrent.ListenableFuture";
    private static final long HOUR = 3_600_000;

    private final Redis redis = new Redis("single");
    private final ConfigurableApplicationContext context =
            Apps.bare("onelock.url=" + redis.get("url")).sources(Jobs.class).run();
    private final Jobs jobs = context.getBean(Jobs.class);

    @AfterEach
    void stop() {
        context.close();
        redis.close();
    }

    private static Object skipped(Class<?> type) {
        return ReturnTypes.skipped(ResolvableType.forClass(type));
    }

    static class Jobs {
        @Scheduled(fixedRate = HOUR)
        @RunOnce("optional")
        Optional<String> optional() {
            return Optional.of("ran");
        }

        @Scheduled(fixedRate = HOUR)
        @RunOnce("int")
        OptionalInt optionalInt() {
            return OptionalInt.of(1);
        }

        @Scheduled(fixedRate = HOUR)
        @RunOnce("stage")
        CompletionStage<Optional<String>> stage() {
            return CompletableFuture.completedFuture(Optional.of("ran"));
        }

        @Scheduled(fixedRate = HOUR)
        @RunOnce("null")
        Future<String> noFuture() {
            return null;
        }

        @Scheduled(fixedRate = HOUR)
        @RunOnce("hidden")
        Object hiddenMono() {
            return Mono.empty();
        }
    }

    @Test
    void a_skipped_call_returns_the_empty_value_of_its_type() {
        assertThat(jobs.optional()).contains("ran");
        assertThat(jobs.optional()).isEmpty();
        assertThat(jobs.optionalInt()).hasValue(1);
        assertThat(jobs.optionalInt()).isEmpty();
        assertThat(jobs.stage()).isCompletedWithValue(Optional.of("ran"));
        assertThat(jobs.stage()).isCompletedWithValue(Optional.empty());
        assertThat(skipped(OptionalLong.class)).isEqualTo(OptionalLong.empty());
        assertThat(skipped(OptionalDouble.class)).isEqualTo(OptionalDouble.empty());
        assertThat(skipped(boolean.class)).isEqualTo(false);
        assertThat(skipped(String.class)).isNull();
    }

    @Test
    void a_run_that_returns_null_is_not_a_skip() {
        assertThat(jobs.noFuture()).isNull();
        assertThat(jobs.noFuture()).isDone();
    }

    @Test
    void a_lazy_result_that_the_declared_type_hides_is_refused() {
        assertThatThrownBy(jobs::hiddenMono).isInstanceOf(InvalidArgumentException.class).hasMessageContaining("Mono");
    }

    static boolean springHasListenableFutures() {
        return ClassUtils.isPresent(LISTENABLE_FUTURE, null);
    }

    @Test
    @EnabledIf("springHasListenableFutures")
    void a_skipped_listenable_future_is_done() throws Exception {
        Class<?> type = Class.forName(LISTENABLE_FUTURE);
        Object skipped = ReturnTypes.skipped(ResolvableType.forClassWithGenerics(type, String.class));
        assertThat(skipped).isInstanceOf(type);
        assertThat(((Future<?>) skipped).get()).isNull();
    }
}
