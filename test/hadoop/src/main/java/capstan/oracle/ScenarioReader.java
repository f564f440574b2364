package capstan.oracle;

import capstan.oracle.Scenario.AddNodes;
import capstan.oracle.Scenario.Advance;
import capstan.oracle.Scenario.Ask;
import capstan.oracle.Scenario.AskMore;
import capstan.oracle.Scenario.Configure;
import capstan.oracle.Scenario.Expect;
import capstan.oracle.Scenario.Finish;
import capstan.oracle.Scenario.Kill;
import capstan.oracle.Scenario.Master;
import capstan.oracle.Scenario.Move;
import capstan.oracle.Scenario.Node;
import capstan.oracle.Scenario.Relabel;
import capstan.oracle.Scenario.RemoveNode;
import capstan.oracle.Scenario.SetPriority;
import capstan.oracle.Scenario.Size;
import capstan.oracle.Scenario.Step;
import capstan.oracle.Scenario.Submit;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.hadoop.net.NetworkTopology;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;

/** Reads the scenario format, and fills in its defaults. */
final class ScenarioReader {
  private static final int NODE_VCORES = 64;
  private static final long CONTAINER_MB = 1024;

  private ScenarioReader() {}

  static Scenario read(Path file) throws Refusal {
    Yaml top = Yaml.read(file).withKeys("config", "properties", "labels", "nodes", "steps", "seed");
    Map<String, Boolean> labels = new TreeMap<>();
    top.get("labels").entries().forEach((name, label) ->
        labels.put(name, label.withKeys("exclusive").get("exclusive").or(true, Yaml::flag)));
    List<Node> nodes = top.get("nodes").list(ScenarioReader::nodes).stream().flatMap(List::stream).toList();
    List<Step> steps = top.get("steps").list(ScenarioReader::step);

    String config = top.get("config").or(null, Yaml::text);
    Map<String, String> base = config == null ? Map.of() : Settings.readXml(file.resolveSibling(config));
    return new Scenario(Settings.overlay(base, properties(top.get("properties"))), labels, nodes, steps);
  }

  private static Step step(Yaml step) {
    if (step.entries().size() != 1) {
      throw step.bad("must have exactly one key");
    }
    String kind = step.entries().keySet().iterator().next();
    Yaml body = step.get(kind);
    return switch (kind) {
      case "submit" -> submit(body);
      case "ask" -> new AskMore(
          body.withKeys("app", "asks").get("app").text(), body.get("asks").list(ScenarioReader::ask));
      case "finish" -> new Finish(body.text());
      case "kill" -> new Kill(body.text());
      case "move" -> new Move(body.withKeys("app", "queue").get("app").text(), body.get("queue").text());
      case "set_priority" -> new SetPriority(
          body.withKeys("app", "priority").get("app").text(), body.get("priority").integer());
      case "add_node" -> new AddNodes(nodes(body));
      case "remove_node" -> new RemoveNode(body.text());
      case "relabel" -> new Relabel(
          body.withKeys("node", "label").get("node").text(), body.get("label").or("", Yaml::text));
      case "configure" -> new Configure(properties(body));
      case "advance" -> new Advance(body.milliseconds());
      case "expect" -> new Expect();
      default -> throw body.bad("is not a kind of step");
    };
  }

  private static Submit submit(Yaml submit) {
    submit.withKeys("app", "name", "user", "groups", "queue", "priority", "lifetime", "attempts", "am", "asks");
    String app = submit.get("app").text();
    return new Submit(
        app,
        submit.get("name").or(app, Yaml::text),
        submit.get("user").or("user", Yaml::text),
        submit.get("groups").list(Yaml::text),
        submit.get("queue").or("default", Yaml::text),
        submit.get("priority").or(null, Yaml::integer),
        submit.get("lifetime").or(null, Yaml::milliseconds),
        submit.get("attempts").or(1, Yaml::integer),
        submit.get("am").or(null, ScenarioReader::master),
        submit.get("asks").list(ScenarioReader::ask));
  }

  private static Master master(Yaml master) {
    master.withKeys("memory", "vcores", "resources", "label");
    return new Master(containerSize(master), master.get("label").or(null, Yaml::text));
  }

  private static Ask ask(Yaml ask) {
    ask.withKeys("count", "memory", "vcores", "resources", "priority", "label", "hosts", "racks",
        "relax_locality", "duration");
    return new Ask(
        ask.get("count").or(1, Yaml::integer),
        containerSize(ask),
        ask.get("priority").or(1, Yaml::integer),
        ask.get("label").or(null, Yaml::text),
        ask.get("hosts").list(Yaml::text),
        ask.get("racks").list(Yaml::text),
        ask.get("relax_locality").or(true, Yaml::flag),
        ask.get("duration").or(null, Yaml::milliseconds));
  }

  private static List<Node> nodes(Yaml item) {
    item.withKeys("name", "count", "memory", "vcores", "resources", "rack", "label");
    String name = item.get("name").text();
    Size size = new Size(
        item.get("memory").megabytes(), item.get("vcores").or(NODE_VCORES, Yaml::integer), named(item));
    String rack = item.get("rack").or(NetworkTopology.DEFAULT_RACK, Yaml::text);
    String label = item.get("label").or("", Yaml::text);
    Integer count = item.get("count").or(null, Yaml::integer);
    if (count == null) {
      return List.of(new Node(name, size, rack, label));
    }
    return IntStream.rangeClosed(1, count).mapToObj(i -> new Node(name + "-" + i, size, rack, label)).toList();
  }

  private static Size containerSize(Yaml item) {
    return new Size(
        item.get("memory").or(CONTAINER_MB, Yaml::megabytes), item.get("vcores").or(1, Yaml::integer), named(item));
  }

  private static Map<String, Long> named(Yaml item) {
    Map<String, Long> amounts = new TreeMap<>();
    item.get("resources").entries().forEach((name, amount) -> amounts.put(name, amount.amount()));
    return amounts;
  }

  private static Map<String, String> properties(Yaml map) {
    Map<String, String> properties = new LinkedHashMap<>();
    map.entries().forEach((key, value) -> properties.put(
        key.startsWith("yarn.") ? key : CapacitySchedulerConfiguration.PREFIX + key, value.or(null, Yaml::text)));
    return properties;
  }
}
