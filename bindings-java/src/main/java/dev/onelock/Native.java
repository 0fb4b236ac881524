package dev.onelock;

/** The entry points of the native library, which {@link Library#load} must have loaded. None calls back into Java. */
final class Native {
    private Native() {
    }

    /** The version of the library. */
    static native byte[] version();

    /** Runs a request, I/O included, on this thread for one slice of time. */
    static native byte[] run(byte[] request, Object owner);

    /** Starts a request. Returns its reply, or null if {@link #collect} will. */
    static native byte[] start(long id, byte[] request, Object owner);

    /** Withdraws a started request. False if it has finished. */
    static native boolean cancel(long id);

    /** Does the I/O of started requests, and returns the id and reply of each that finished, perhaps none. */
    static native byte[] collect();

    /** Makes {@link #collect} return. */
    static native void wake();
}
