package dev.onelock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.reactivex.rxjava3.core.Completable;
import io.reactivex.rxjava3.core.Flowable;
import io.reactivex.rxjava3.core.Maybe;
import io.reactivex.rxjava3.core.Observable;
import io.reactivex.rxjava3.core.Single;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kotlin.sequences.SequencesKt;
import kotlinx.coroutines.CompletableDeferredKt;
import kotlinx.coroutines.flow.FlowKt;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** No work runs after the release: its result is waited for, or refused. */
class ResultsTest extends Fixture {
    private static final Schedule HOURLY = Schedule.every(HOUR);

    private final LockClient locks = client();

    private static List<Object> lazyResults() throws ReflectiveOperationException {
        return Arrays.asList(Mono.just(1), Flux.range(1, 2), Flux.range(1, 2).parallel(), Stream.of(1),
                IntStream.of(1), Stream.of(1).iterator(), Stream.of(1).spliterator(), Flowable.just(1),
                Observable.just(1), Single.just(1), Maybe.just(1), Completable.complete(), FlowKt.flowOf(1),
                SequencesKt.sequenceOf(1, 2), CompletableDeferredKt.CompletableDeferred(null),
                Class.forName("java.util.concurrent.SubmissionPublisher").getConstructor().newInstance(),
                Optional.of(Mono.just(1)), CompletableFuture.completedFuture(Mono.just(1)));
    }

    @Test
    void a_lazy_result_is_refused_and_its_run_has_failed() throws Exception {
        int count = 0;
        for (Object lazy : lazyResults()) {
            String name = count++ + " " + lazy.getClass().getName();
            Supplier<Object> job = () -> lazy;
            assertThrows(InvalidArgumentException.class, () -> locks.withLock(name, lease -> lazy), name);
            assertFails(InvalidArgumentException.class,
                    locks.withLockAsync(name, lease -> CompletableFuture.completedFuture(lazy)));
            assertThrows(InvalidArgumentException.class, locks.once(name, HOURLY, () -> job.get())::run, name);
            assertEquals(Outcome.FAILED, locks.inspect(name).lastRun().get().outcome(), name);
            assertFalse(redis.has(name), name);
        }
    }

    @Test
    void a_refused_stream_is_closed_and_the_message_gives_the_cure() {
        AtomicBoolean closed = new AtomicBoolean();
        String message = assertThrows(InvalidArgumentException.class,
                () -> locks.runOnce("a", HOURLY, DEFAULTS, lease -> Stream.of(1).onClose(() -> closed.set(true))))
                .getMessage();
        assertTrue(closed.get() && message.contains("collect it or block on it"), message);
    }

    @Test
    void a_finished_result_is_passed_on() throws Exception {
        for (Object done : Arrays.asList("text", Arrays.asList(1, 2), Paths.get("a"), Optional.empty(), new int[0])) {
            assertEquals(done, locks.withLock("a", lease -> done));
        }
        assertEquals(1, locks.withLock("a", lease -> Mono.just(1).delayElement(Duration.ofMillis(50)).toFuture())
                .getNow(0));
    }

    @Test
    void the_lock_lasts_for_the_future_of_a_once_job_and_for_a_future_inside_another_result() throws Exception {
        CompletableFuture<Void> work = new CompletableFuture<>();
        Supplier<Future<Void>> send = () -> work;
        List<Future<?>> calls = Arrays.asList(
                CompletableFuture.runAsync(locks.once("once", HOURLY, send::get), Callbacks::execute),
                spawn(() -> locks.withLock("optional", lease -> Optional.of(work))),
                spawn(() -> locks.withLock("nested", lease -> CompletableFuture.completedFuture(work))),
                locks.withLockAsync("async", lease -> CompletableFuture.completedFuture(work)));
        eventually("every grant", () -> locks.stats().acquired() == calls.size());
        LockOptions briefly = DEFAULTS.maxWait(Duration.ofMillis(100));
        for (String name : Arrays.asList("once", "optional", "nested", "async")) {
            assertThrows(BusyException.class, () -> locks.acquire(name, briefly), name);
        }
        work.complete(null);
        for (Future<?> call : calls) {
            await(call);
        }
        assertEquals(0, locks.stats().held());
    }
}
