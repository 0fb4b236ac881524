package dev.onelock;

import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Function;

/** Runs work under a lease, and releases when the work has settled. */
final class Scope {
    private static final ThreadLocal<Lease> CURRENT = new ThreadLocal<>();

    private Scope() {
    }

    static Lease current() {
        Lease lease = CURRENT.get();
        if (lease == null) {
            throw new IllegalStateException("this thread is not inside once, runOnce, withLock or @RunOnce");
        }
        return lease;
    }

    static <T, E extends Throwable> T asCurrent(Lease lease, Work<T, E> work) throws E {
        Lease outer = CURRENT.get();
        CURRENT.set(Objects.requireNonNull(lease, "lease"));
        try {
            return work.run(lease);
        } finally {
            CURRENT.set(outer);
        }
    }

    static <T, E extends Throwable> T run(Lease lease, Work<T, E> work) throws E {
        T result;
        Throwable deferred;
        try {
            result = asCurrent(lease, work);
            deferred = awaitFailure(result);
        } catch (Throwable failure) {
            fail(lease, failure);
            throw failure;
        }
        if (deferred == null) {
            lease.release();
        } else {
            fail(lease, deferred);
        }
        return result;
    }

    /** {@code wrap} makes the result from the work's value, or from null if there was no grant. */
    static <T, R> CompletableFuture<R> runAsync(CompletableFuture<Optional<Lease>> grant,
            Function<Lease, ? extends CompletionStage<T>> work, Function<T, R> wrap) {
        CompletableFuture<R> result = new CompletableFuture<>();
        result.whenComplete((value, failure) -> grant.cancel(false));
        grant.whenComplete((lease, refusal) -> {
            if (refusal != null) {
                result.completeExceptionally(refusal);
            } else if (!lease.isPresent()) {
                result.complete(wrap.apply(null));
            } else if (result.isDone()) {
                ((NativeLease) lease.get()).undo();
            } else {
                begin(lease.get(), work).whenComplete((value, failure) ->
                        settle(lease.get(), result, wrap.apply(value), failure));
            }
        });
        return result;
    }

    private static <T> CompletionStage<T> begin(Lease lease, Function<Lease, ? extends CompletionStage<T>> work) {
        return CompletableFuture.completedFuture(lease).thenCompose(held -> asCurrent(held, work::apply));
    }

    private static <R> void settle(Lease lease, CompletableFuture<R> result, R value, Throwable failure) {
        lease.finishAsync(failure == null ? Outcome.SUCCEEDED : Outcome.FAILED).whenComplete((none, loss) -> {
            if (failure == null && loss == null) {
                result.complete(value);
            } else {
                result.completeExceptionally(failure == null ? loss : failure);
            }
        });
    }

    private static void fail(Lease lease, Throwable failure) {
        try {
            lease.finish(Outcome.FAILED);
        } catch (LockException loss) {
            failure.addSuppressed(loss);
        }
    }

    /** Waits out a result that is a future, whatever interrupts come: its work goes on, so the lock must too. */
    private static Throwable awaitFailure(Object result) {
        if (result instanceof CompletionStage) {
            CompletableFuture<Throwable> settled = new CompletableFuture<>();
            ((CompletionStage<?>) result).whenComplete((value, failure) -> settled.complete(failure));
            return settled.join();
        }
        return result instanceof Future ? awaitFailure((Future<?>) result) : null;
    }

    private static Throwable awaitFailure(Future<?> future) {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    future.get();
                    return null;
                } catch (InterruptedException interrupt) {
                    interrupted = true;
                } catch (ExecutionException | CancellationException failure) {
                    return failure;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
