package dev.onelock.spring;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import redis.clients.jedis.Jedis;

/** A deployment from the testbed. */
final class Redis implements AutoCloseable {
    private final Program testbed;
    private final Map<String, String> facts = new HashMap<>();

    Redis(String... arguments) {
        List<String> command = new ArrayList<>(List.of(Program.path("ONELOCK_TESTBED")));
        command.addAll(List.of(arguments));
        testbed = new Program(command);
        for (String fact : ("url=" + testbed.awaitLine("url=")).split(" ")) {
            facts.put(fact.split("=", 2)[0], fact.split("=", 2)[1]);
        }
    }

    String get(String fact) {
        return facts.get(fact);
    }

    /** The URL's {@code host:port} list. */
    String nodes() {
        return get("url").replaceAll("^[^/]*//([^/]*@)?|/.*$", "");
    }

    Jedis connect() {
        return new Jedis("127.0.0.1", Integer.parseInt(get("port")));
    }

    /** The answer to one testbed request, such as {@code keys} or {@code kill}. */
    String ask(String... words) {
        int before = testbed.lines("").size();
        testbed.send(String.join("\t", words));
        Program.eventually("the testbed's answer", () -> testbed.lines("").size() > before, testbed);
        return testbed.lines("").get(before);
    }

    @Override
    public void close() {
        testbed.finish();
    }
}
