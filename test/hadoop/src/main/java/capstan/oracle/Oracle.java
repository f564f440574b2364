package capstan.oracle;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.nio.file.Path;
import java.util.Set;
import java.util.function.BiFunction;

/** Answers a command for one file. Its signature has only JDK types, to cross class loaders. */
public final class Oracle implements BiFunction<String, Path, String> {
  @Override
  public String apply(String command, Path file) {
    JsonObject line = new JsonObject();
    line.addProperty("file", file.toString());
    if (command.equals("run")) {
      run(file, line);
    } else {
      check(file, line);
    }
    return line.toString();
  }

  static Set<String> resourceTypes(String command, Path file) {
    try {
      return Settings.resourceTypes(read(command, file));
    } catch (Refusal e) {
      return Set.of(); // Answering meets the same refusal, and reports it.
    }
  }

  private static Scenario read(String command, Path file) throws Refusal {
    return command.equals("run") ? ScenarioReader.read(file) : FixedCluster.around(file);
  }

  private static void run(Path file, JsonObject line) {
    JsonArray refusedSteps = new JsonArray();
    JsonArray checkpoints = new JsonArray();
    try (Simulation simulation = new Simulation(ScenarioReader.read(file))) {
      simulation.run(checkpoints::add, refusedSteps::add);
    } catch (Refusal e) {
      line.addProperty("error", e.getMessage());
    }
    line.add("refused_steps", refusedSteps);
    line.add("checkpoints", checkpoints);
  }

  private static void check(Path file, JsonObject line) {
    try (Simulation simulation = new Simulation(FixedCluster.around(file))) {
      line.addProperty("valid", true);
      line.add("queues", simulation.result().get("queues"));
    } catch (Refusal e) {
      line.addProperty("valid", false);
      line.addProperty("error", e.getMessage());
      line.add("queues", new JsonArray());
    }
  }
}
