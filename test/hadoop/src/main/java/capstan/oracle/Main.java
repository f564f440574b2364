package capstan.oracle;

import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The command line: one line of JSON for each file, in order. */
public final class Main {
  private static final String USAGE = """
      usage: oracle run    SCENARIO.yaml|FOLDER...
             oracle config CAPACITY-SCHEDULER.xml|FOLDER...""";
  private static final Map<String, String> EXTENSIONS = Map.of("run", ".yaml", "config", ".xml");

  private Main() {}

  public static void main(String[] args) {
    if (args.length < 2 || !EXTENSIONS.containsKey(args[0])) {
      System.err.println(USAGE);
      System.exit(2);
    }
    // Hadoop's constructors leave idle timer threads, so every way out has to end the JVM itself.
    Thread.currentThread().setUncaughtExceptionHandler((thread, thrown) -> {
      thrown.printStackTrace();
      System.exit(1);
    });
    String command = args[0];
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    HadoopCopies copies = new HadoopCopies();
    int status = 0;
    for (Path file : files(List.of(args).subList(1, args.length), EXTENSIONS.get(command))) {
      try {
        out.println(copies.answer(command, file));
      } catch (RuntimeException e) {
        // The file has no answer, which must not be taken for Hadoop's refusing it.
        JsonObject line = new JsonObject();
        line.addProperty("file", file.toString());
        line.addProperty("failure", Messages.of(e));
        out.println(line);
        System.err.println("oracle: " + file + ": " + Messages.of(e));
        if (!(e instanceof BadScenario)) {
          e.printStackTrace();
        }
        status = 1;
      }
    }
    System.exit(status);
  }

  private static List<Path> files(List<String> arguments, String extension) {
    List<Path> files = new ArrayList<>();
    for (String argument : arguments) {
      Path path = Path.of(argument);
      if (!Files.isDirectory(path)) {
        files.add(path);
        continue;
      }
      try (Stream<Path> entries = Files.list(path)) {
        entries.filter(entry -> entry.toString().endsWith(extension)).sorted().forEach(files::add);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return files;
  }
}
