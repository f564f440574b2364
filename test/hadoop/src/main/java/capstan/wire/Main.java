package capstan.wire;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.UndeclaredThrowableException;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;

/**
 * Does with Hadoop's classes what the Go tests in test/hadoop/wire ask for. Each line of input is a
 * command and its arguments, between tabs, and gets one line: the result, or what was thrown.
 * Bytes travel as hexadecimal, and tokens as Hadoop's URL-safe strings.
 */
public final class Main {
  private static final HexFormat HEX = HexFormat.of();

  private Main() {}

  public static void main(String[] args) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      try {
        System.out.println(run(line.split("\t", -1)));
      } catch (Exception e) {
        // Acting as a user wraps YARN's checked exceptions.
        Throwable thrown = e instanceof UndeclaredThrowableException ? e.getCause() : e;
        System.out.println("threw " + thrown.toString().replace('\n', ' '));
      }
    }
    // Hadoop's servers would keep the JVM alive.
    System.exit(0);
  }

  private static String run(String[] words) throws Exception {
    return switch (words[0]) {
      case "descriptors" -> HEX.formatHex(Schema.descriptors());
      case "submit" -> Clients.submit(words[1], words[2], words[3], Integer.parseInt(words[4]));
      case "allocate" -> Clients.allocate(words[1], words[2], Integer.parseInt(words[3]));
      case "serve" -> Servers.start(HEX.parseHex(words[1]));
      case "resign" -> Tokens.resign(words[1], HEX.parseHex(words[2]), HEX.parseHex(words[3]));
      case "credentials" -> HEX.formatHex(Tokens.rewrite(HEX.parseHex(words[1]), words[2]));
      case "token" -> Tokens.find(HEX.parseHex(words[1]), words[2]);
      default -> throw new IllegalArgumentException("unknown command " + words[0]);
    };
  }
}
