package dev.onelock.spring;

import java.io.UnsupportedEncodingException;
import java.lang.reflect.Method;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/** Where the application's own Redis is, whether or not it uses Spring Data Redis. */
final class RedisAddress {
    private static final String BOOT = SpringBootVersion.getVersion();
    private static final String PROPERTIES = BOOT.startsWith("2.") ? "spring.redis." : "spring.data.redis.";
    /** Beside a {@code url}, Spring Boot ignores its path before 3.5, and ignores {@code database} from then on. */
    private static final boolean BOOT_READS_THE_URLS_DATABASE = !BOOT.matches("(2|3\\.[0-4])\\..*");
    private static final String[] CONNECTION_DETAILS = {
        "org.springframework.boot.autoconfigure.data.redis.RedisConnectionDetails",
        "org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails",
    };
    private static final String DETAILS_FROM_PROPERTIES = "org\\.springframework\\..*\\.Properties\\w*";
    private static final int DEFAULT_PORT = 6379;

    String username;
    String password;
    String sentinelUsername;
    String sentinelPassword;
    /** An {@code SslBundle}, a type that Spring Boot has from 3.1 on. */
    Object sslBundle;

    private boolean tls;
    private List<String> nodes;
    private String master;
    private int database;
    /** The database of the application's own connections. */
    private int bootsDatabase;

    /** {@code ownDatabase} is {@code onelock.database}, or null. */
    RedisAddress(Binder binder, ListableBeanFactory beans, Integer ownDatabase) {
        String bundle = text(binder, "ssl.bundle");
        tls = binder.bind(PROPERTIES + "ssl.enabled", Boolean.class)
                .orElseGet(() -> bundle != null || isOn(text(binder, "ssl")));
        if (tls && bundle != null) {
            sslBundle = SslBundleOptions.find(beans, bundle);
        }
        if (!readConnectionDetails(beans)) {
            readProperties(binder);
        }
        if (ownDatabase != null) {
            database = ownDatabase;
        } else if (database != bootsDatabase) {
            throw new IllegalStateException(twoDatabases());
        }
    }

    /** Following Spring Boot in silence would move the locks when it is upgraded, and give each two holders. */
    private String twoDatabases() {
        String ignored = BOOT_READS_THE_URLS_DATABASE ? PROPERTIES + "database beside " + PROPERTIES + "url"
                : "the database in " + PROPERTIES + "url";
        return "Spring Boot " + BOOT + " ignores " + ignored + ", so the application uses Redis database "
                + bootsDatabase + ", while its locks would be in database " + database + ". Set onelock.database="
                + database + " to keep the locks where servers that are already running have them, or onelock.database="
                + bootsDatabase + " if no such server is running and they belong beside the application's keys";
    }

    /** The URL, which never holds credentials. */
    String url() {
        String scheme = (tls ? "rediss" : "redis") + (master == null ? "" : "+sentinel");
        return scheme + "://" + String.join(",", nodes) + (master == null ? "" : "/" + encode(master))
                + (database == 0 ? "" : "/" + database);
    }

    /** As in Spring Boot, Sentinel comes before Cluster, and Cluster before a single server. */
    private void readProperties(Binder binder) {
        username = text(binder, "username");
        password = text(binder, "password");
        database = binder.bind(PROPERTIES + "database", Integer.class).orElse(0);
        bootsDatabase = database;
        nodes = Collections.singletonList(node(binder.bind(PROPERTIES + "host", String.class).orElse("localhost"),
                binder.bind(PROPERTIES + "port", Integer.class).orElse(DEFAULT_PORT)));
        String url = text(binder, "url");
        if (url != null) {
            readUrl(url);
        }

        master = text(binder, "sentinel.master");
        List<String> sentinels = nodes(binder, "sentinel.nodes");
        List<String> cluster = nodes(binder, "cluster.nodes");
        Assert.state((master == null) == sentinels.isEmpty(),
                "Set both " + PROPERTIES + "sentinel.master and " + PROPERTIES + "sentinel.nodes, or neither");
        if (master != null) {
            nodes = sentinels;
            sentinelUsername = text(binder, "sentinel.username");
            sentinelPassword = text(binder, "sentinel.password");
        } else if (!cluster.isEmpty()) {
            nodes = cluster;
            database = 0;
            bootsDatabase = 0;
        } else {
            Assert.state(nodes(binder, "masterreplica.nodes").isEmpty(),
                    PROPERTIES + "masterreplica.nodes does not say which is the primary; set onelock.url");
        }
    }

    /** Spring reads a lone word before the {@code @} as the password. */
    private void readUrl(String url) {
        URI uri = parse(url);
        Assert.state(uri != null && uri.getHost() != null && String.valueOf(uri.getScheme()).matches("rediss?")
                        && uri.getPath().matches("/?\\d{0,9}"),
                PROPERTIES + "url is not of the form redis[s]://[[user:]password@]host[:port][/database]");
        tls |= uri.getScheme().equals("rediss");
        nodes = Collections.singletonList(node(uri.getHost(), uri.getPort() < 0 ? DEFAULT_PORT : uri.getPort()));
        boolean namesDatabase = uri.getPath().length() > 1;
        if (namesDatabase) {
            database = Integer.parseInt(uri.getPath().substring(1));
        }
        if (BOOT_READS_THE_URLS_DATABASE) {
            bootsDatabase = namesDatabase ? database : 0;
        }
        if (uri.getUserInfo() != null) {
            int colon = uri.getUserInfo().indexOf(':');
            username = colon > 0 ? uri.getUserInfo().substring(0, colon) : null;
            password = uri.getUserInfo().substring(colon + 1);
        }
    }

    /**
     * Docker Compose, Testcontainers and cloud platforms supply a bean that replaces the properties. It is read by
     * reflection because Spring Boot 3 and 4 have the same interface under two names.
     */
    private boolean readConnectionDetails(ListableBeanFactory beans) {
        for (String name : CONNECTION_DETAILS) {
            Object details = ClassUtils.isPresent(name, null)
                    ? beans.getBeanProvider(ClassUtils.resolveClassName(name, null)).getIfAvailable() : null;
            if (details != null && !details.getClass().getName().matches(DETAILS_FROM_PROPERTIES)) {
                readConnectionDetails(details);
                return true;
            }
        }
        return false;
    }

    private void readConnectionDetails(Object details) {
        username = (String) get(details, "getUsername");
        password = (String) get(details, "getPassword");
        Object sentinel = get(details, "getSentinel");
        Object cluster = get(details, "getCluster");
        Object servers = sentinel != null ? sentinel : cluster != null ? cluster : get(details, "getStandalone");
        Assert.state(servers != null, "The Redis connection details name no primary; set onelock.url");
        if (sentinel != null) {
            master = (String) get(sentinel, "getMaster");
            sentinelUsername = (String) get(sentinel, "getUsername");
            sentinelPassword = (String) get(sentinel, "getPassword");
        }
        nodes = sentinel == null && cluster == null
                ? Collections.singletonList(node(get(servers, "getHost"), get(servers, "getPort")))
                : ((List<?>) get(servers, "getNodes")).stream()
                        .map(node -> node(get(node, "host"), get(node, "port"))).collect(Collectors.toList());
        database = servers == cluster ? 0 : (Integer) get(servers, "getDatabase");
        bootsDatabase = database;
        for (Object owner : new Object[] {details, servers}) {
            Object bundle = get(owner, "getSslBundle");
            if (bundle != null) {
                sslBundle = bundle;
                tls = true;
            }
        }
    }

    private static Object get(Object target, String getter) {
        Method method = ReflectionUtils.findMethod(target.getClass(), getter);
        if (method == null) {
            return null;
        }
        ReflectionUtils.makeAccessible(method);
        return ReflectionUtils.invokeMethod(method, target);
    }

    private static String text(Binder binder, String key) {
        String value = binder.bind(PROPERTIES + key, String.class).orElse(null);
        return StringUtils.hasLength(value) ? value : null;
    }

    /** Before Spring Boot 3.1, {@code ssl} was the switch itself. */
    private static boolean isOn(String flag) {
        return flag != null && ApplicationConversionService.getSharedInstance().convert(flag, Boolean.class);
    }

    private static List<String> nodes(Binder binder, String key) {
        return binder.bind(PROPERTIES + key, Bindable.listOf(String.class)).orElse(Collections.emptyList());
    }

    private static String node(Object host, Object port) {
        boolean bareIpv6 = host.toString().contains(":") && !host.toString().startsWith("[");
        return (bareIpv6 ? "[" + host + "]" : host) + ":" + port;
    }

    private static URI parse(String url) {
        try {
            return new URI(url);
        } catch (URISyntaxException quotesThePassword) {
            return null;
        }
    }

    private static String encode(String segment) {
        try {
            return URLEncoder.encode(segment, "UTF-8").replace("+", "%20");
        } catch (UnsupportedEncodingException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
