import dev.onelock.Lease;
import dev.onelock.LockClient;

/** A user's program. */
public final class App {
    private App() {
    }

    /** Takes a lock on the server at ONELOCK_URL. */
    public static void main(String[] args) throws InterruptedException {
        try (LockClient locks = LockClient.create(System.getenv("ONELOCK_URL"));
             Lease lease = locks.acquire("installed")) {
            boolean exclusive = lease.held() && !locks.tryAcquireAsync("installed").join().isPresent();
            System.out.println(exclusive ? "held, and keeps others out" : "not exclusive");
        }
    }
}
