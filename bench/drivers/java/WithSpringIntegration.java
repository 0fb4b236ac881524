import java.time.Duration;
import java.util.concurrent.locks.Lock;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;

/** Spring Integration's RedisLockRegistry on Lettuce, as Spring Boot sets it up. */
final class WithSpringIntegration implements Library {
    private final LettuceConnectionFactory connections;
    private final RedisLockRegistry registry;

    WithSpringIntegration(Setup setup) {
        connections = new LettuceConnectionFactory(setup.url().getHost(), setup.url().getPort());
        connections.start();
        registry = new RedisLockRegistry(connections, "registry", Duration.ofMillis(TTL_MS));
        boolean subscribing = setup.library().endsWith("-pubsub");
        registry.setRedisLockType(subscribing ? RedisLockType.PUB_SUB_LOCK : RedisLockType.SPIN_LOCK);
    }

    @Override
    public Cycle bind(String name) {
        Lock lock = registry.obtain(name);
        return work -> {
            lock.lock();
            work.run();
            lock.unlock();
        };
    }

    @Override
    public void close() {
        registry.destroy();
        connections.destroy();
    }
}
