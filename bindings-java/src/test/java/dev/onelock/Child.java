package dev.onelock;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Collectors;

/** A process that a test talks to, a line at a time. */
class Child implements AutoCloseable {
    final Process process;
    private final BufferedReader output;
    private final PrintStream input;

    Child(List<String> command) {
        try {
            process = new ProcessBuilder(command).redirectErrorStream(true).start();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        output = new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8));
        input = new PrintStream(process.getOutputStream(), true);
    }

    String readLine() {
        try {
            return output.readLine();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    void writeLine(String line) {
        input.println(line);
    }

    /** All that the process prints from here to its end. */
    String rest() {
        return output.lines().collect(Collectors.joining("\n"));
    }

    void closeInput() {
        input.close();
    }

    @Override
    public void close() {
        process.destroyForcibly();
    }
}
