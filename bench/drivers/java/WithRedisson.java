import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.TransportMode;

/** Redisson's RLock and fair lock, with a lease time, which spares them the watchdog. */
final class WithRedisson implements Library {
    private final boolean fair;
    private final RedissonClient client;

    WithRedisson(Setup setup) throws Exception {
        fair = setup.library().equals("redisson-fair");
        Config config = new Config().setTransportMode(TransportMode.EPOLL);
        if (setup.cluster()) {
            config.useClusterServers().addNodeAddress(setup.url().toString());
        } else {
            config.useSingleServer().setAddress(setup.url().toString());
        }
        if (setup.ca() != null) {
            config.setSslTrustManagerFactory(setup.trust());
        }
        client = Redisson.create(config);
    }

    @Override
    public Cycle bind(String name) {
        RLock lock = fair ? client.getFairLock(name) : client.getLock(name);
        return work -> {
            lock.lock(TTL_MS, TimeUnit.MILLISECONDS);
            work.run();
            lock.unlock();
        };
    }

    @Override
    public void close() {
        client.shutdown(0, 1, TimeUnit.SECONDS);
    }
}
