package dev.onelock;

import java.util.Arrays;

/** An immutable row of settings, where null leaves the choice to the engine. Never printed: it may hold a password. */
abstract class Options<K extends Enum<K>> {
    final Object[] values;

    Options(Object[] values) {
        this.values = values;
    }

    final Object[] copyWith(K key, Object value) {
        Object[] copy = values.clone();
        copy[key.ordinal()] = value;
        return copy;
    }

    @Override
    public boolean equals(Object other) {
        return other != null && other.getClass() == getClass() && Arrays.equals(values, ((Options<?>) other).values);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(values);
    }
}
