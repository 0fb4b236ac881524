package dev.onelock;

import java.util.Optional;

/** The base of all failures. Its message names the cause, and never holds a password. */
public abstract class LockException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The lock's name, or null. */
    private final String name;

    LockException(String message, String name) {
        super(message);
        this.name = name;
    }

    /** The name of the lock, if the failure concerns one. */
    public Optional<String> name() {
        return Optional.ofNullable(name);
    }
}
