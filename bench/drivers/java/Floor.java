import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** SET NX and a release script on bare sockets. */
final class Floor implements Library {
    private static final ByteBuffer GRANTED = bytes("+OK\r\n");
    private static final ByteBuffer RELEASED = bytes(":1\r\n");

    private final InetSocketAddress address;
    private final List<SocketChannel> sockets = new ArrayList<>();

    Floor(Setup setup) {
        address = new InetSocketAddress(setup.url().getHost(), setup.url().getPort());
    }

    @Override
    public Cycle bind(String name) throws IOException {
        SocketChannel socket = SocketChannel.open(address);
        socket.socket().setTcpNoDelay(true);
        sockets.add(socket);
        String token = System.getenv("FLOOR_TOKEN");
        ByteBuffer acquire = encode("SET", name, token, "NX", "PX", Integer.toString(TTL_MS));
        ByteBuffer release = encode("EVALSHA", System.getenv("FLOOR_SCRIPT"), "1", name, token);
        ByteBuffer reply = ByteBuffer.allocateDirect(256);
        return work -> {
            Library.ensure(exchange(socket, acquire, reply).equals(GRANTED));
            Library.ensure(exchange(socket, release, reply).equals(RELEASED));
        };
    }

    @Override
    public void close() throws IOException {
        for (SocketChannel socket : sockets) {
            socket.close();
        }
    }

    private static ByteBuffer exchange(SocketChannel socket, ByteBuffer request, ByteBuffer reply) throws IOException {
        socket.write(request.rewind());
        socket.read(reply.clear());
        return reply.flip();
    }

    private static ByteBuffer encode(String... words) {
        StringBuilder request = new StringBuilder("*").append(words.length).append("\r\n");
        for (String word : words) {
            request.append('$').append(word.length()).append("\r\n").append(word).append("\r\n");
        }
        return bytes(request.toString());
    }

    private static ByteBuffer bytes(String text) {
        return ByteBuffer.allocateDirect(text.length()).put(text.getBytes(StandardCharsets.US_ASCII)).flip();
    }
}
