import java.util.List;
import java.util.Set;
import java.util.UUID;
import javax.net.ssl.SSLContext;
import redis.clients.jedis.ConnectionPoolConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.params.SetParams;

/** The usual hand-written lock on Jedis, with a pooled connection for every caller, polling at 1 ms. */
final class WithJedis implements Library {
    private static final int CALLERS = 64;
    private static final String RELEASE =
            "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0";

    private final UnifiedJedis client;

    @SuppressWarnings("deprecation") // SslOptions takes its trust only from a key store on disk.
    WithJedis(Setup setup) throws Exception {
        DefaultJedisClientConfig.Builder builder = DefaultJedisClientConfig.builder().timeoutMillis(0);
        if (setup.ca() != null) {
            SSLContext tls = SSLContext.getInstance("TLS");
            tls.init(null, setup.trust().getTrustManagers(), null);
            builder.ssl(true).sslSocketFactory(tls.getSocketFactory());
        }
        JedisClientConfig config = builder.build();
        ConnectionPoolConfig pool = new ConnectionPoolConfig();
        pool.setMaxTotal(CALLERS);
        pool.setMaxIdle(CALLERS);
        HostAndPort node = new HostAndPort(setup.url().getHost(), setup.url().getPort());
        client = setup.cluster()
                ? RedisClusterClient.builder().nodes(Set.of(node)).clientConfig(config).poolConfig(pool).build()
                : RedisClient.builder().hostAndPort(node).clientConfig(config).poolConfig(pool).build();
    }

    @Override
    public Cycle bind(String name) {
        String release = client.scriptLoad(RELEASE, name);
        SetParams ifFree = SetParams.setParams().nx().px(TTL_MS);
        List<String> keys = List.of(name);
        return work -> {
            String token = UUID.randomUUID().toString();
            while (client.set(name, token, ifFree) == null) {
                Thread.sleep(1);
            }
            work.run();
            Library.ensure(client.evalsha(release, keys, List.of(token)).equals(1L));
        };
    }

    @Override
    public void close() {
        client.close();
    }
}
