package capstan.oracle;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;

/**
 * Keeps one copy of Hadoop's classes for each set of named resources. Hadoop builds constants
 * for the resource types that it first sees, so one copy cannot serve two sets.
 */
final class HadoopCopies {
  private final Map<Set<String>, BiFunction<String, Path, String>> copies = new HashMap<>();

  HadoopCopies() {
    copies.put(Set.of(), new Oracle());
  }

  String answer(String command, Path file) {
    return copies.computeIfAbsent(Oracle.resourceTypes(command, file), types -> load())
        .apply(command, file);
  }

  @SuppressWarnings("unchecked")
  private static BiFunction<String, Path, String> load() {
    try {
      List<URL> classPath = new ArrayList<>();
      for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
        classPath.add(Path.of(entry).toUri().toURL());
      }
      ClassLoader loader =
          new URLClassLoader(classPath.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
      var oracle = (BiFunction<String, Path, String>)
          loader.loadClass(Oracle.class.getName()).getConstructor().newInstance();
      return (command, file) -> {
        // Hadoop finds the classes that a configuration names through the thread's loader.
        ClassLoader previous = Thread.currentThread().getContextClassLoader();
        Thread.currentThread().setContextClassLoader(loader);
        try {
          return oracle.apply(command, file);
        } finally {
          Thread.currentThread().setContextClassLoader(previous);
        }
      };
    } catch (IOException | ReflectiveOperationException e) {
      throw new IllegalStateException("cannot load another copy of Hadoop", e);
    }
  }
}
