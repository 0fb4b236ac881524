package dev.onelock;

import java.util.HashMap;
import java.util.Map;

/** Immutable settings, under the engine's names for them. Never printed: they may hold a password. */
abstract class Options {
    final Map<String, Object> values;

    Options(Map<String, Object> values) {
        this.values = values;
    }

    final Map<String, Object> copyWith(String name, Object value) {
        Map<String, Object> copy = new HashMap<>(values);
        copy.put(name, value);
        return copy;
    }

    @Override
    public boolean equals(Object other) {
        return other != null && other.getClass() == getClass() && values.equals(((Options) other).values);
    }

    @Override
    public int hashCode() {
        return values.hashCode();
    }
}
