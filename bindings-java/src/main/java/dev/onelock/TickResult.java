package dev.onelock;

import java.util.Objects;
import java.util.Optional;

/**
 * Whether a call ran its tick, and what the work returned.
 *
 * @param <T> what the work returns
 */
public final class TickResult<T> {
    private final boolean ran;
    private final T value;

    private TickResult(boolean ran, T value) {
        this.ran = ran;
        this.value = value;
    }

    /** A run that returned {@code value}, which may be null. */
    public static <T> TickResult<T> of(T value) {
        return new TickResult<>(true, value);
    }

    /** A tick that was not ours to run. */
    public static <T> TickResult<T> skipped() {
        return new TickResult<>(false, null);
    }

    /** Whether the work ran here. */
    public boolean ran() {
        return ran;
    }

    /** What the work returned. Empty after a skip, and if it returned null. */
    public Optional<T> value() {
        return Optional.ofNullable(value);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof TickResult && ran == ((TickResult<?>) other).ran
                && Objects.equals(value, ((TickResult<?>) other).value);
    }

    @Override
    public int hashCode() {
        return Objects.hash(ran, value);
    }

    @Override
    public String toString() {
        return ran ? "TickResult[" + value + "]" : "TickResult.skipped";
    }
}
