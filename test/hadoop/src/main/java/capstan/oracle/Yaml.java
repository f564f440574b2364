package capstan.oracle;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/**
 * A YAML value that may be absent. Scalars stay the text that was written, since a property's
 * value must reach Hadoop unchanged.
 */
final class Yaml {
  private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");

  private final org.snakeyaml.engine.v2.nodes.Node node;
  private final String place;

  private Yaml(org.snakeyaml.engine.v2.nodes.Node node, String place) {
    boolean isNull = node instanceof ScalarNode scalar && scalar.isPlain() && NULLS.contains(scalar.getValue());
    this.node = isNull ? null : node;
    this.place = place;
  }

  static Yaml read(Path file) {
    try {
      Compose composer = new Compose(LoadSettings.builder().setCodePointLimit(Integer.MAX_VALUE).build());
      return new Yaml(composer.composeString(Files.readString(file)).orElse(null), "scenario");
    } catch (IOException | YamlEngineException e) {
      throw new BadScenario("cannot read the scenario: %s", e);
    }
  }

  Yaml get(String key) {
    return entries().getOrDefault(key, new Yaml(null, place + "." + key));
  }

  /** Refuses other keys, because ignoring one would answer a different question. */
  Yaml withKeys(String... known) {
    for (String key : entries().keySet()) {
      if (!List.of(known).contains(key)) {
        throw bad("has the unknown key " + key + "; known are " + String.join(", ", known));
      }
    }
    return this;
  }

  Map<String, Yaml> entries() {
    Map<String, Yaml> entries = new LinkedHashMap<>();
    if (node instanceof MappingNode mapping) {
      for (NodeTuple entry : mapping.getValue()) {
        String key = new Yaml(entry.getKeyNode(), "a key of " + place).text();
        entries.put(key, new Yaml(entry.getValueNode(), place + "." + key));
      }
    } else if (node != null) {
      throw bad("must be a map");
    }
    return entries;
  }

  <T> List<T> list(Function<Yaml, T> read) {
    List<T> items = new ArrayList<>();
    if (node instanceof SequenceNode sequence) {
      for (var item : sequence.getValue()) {
        items.add(read.apply(new Yaml(item, place + "[" + items.size() + "]")));
      }
    } else if (node != null) {
      throw bad("must be a list");
    }
    return items;
  }

  <T> T or(T fallback, Function<Yaml, T> read) {
    return node == null ? fallback : read.apply(this);
  }

  String text() {
    if (node instanceof ScalarNode scalar) {
      return scalar.getValue();
    }
    throw bad(node == null ? "is missing" : "must be a single value");
  }

  boolean flag() {
    return switch (text().toLowerCase(Locale.ROOT)) {
      case "true" -> true;
      case "false" -> false;
      default -> throw bad("must be true or false");
    };
  }

  int integer() {
    return parse(Integer::valueOf, "a whole number");
  }

  long amount() {
    return parse(Long::valueOf, "a whole number");
  }

  long megabytes() {
    return parse(Units::megabytes, "a size such as 512M or 4G");
  }

  long milliseconds() {
    return parse(Units::milliseconds, "a duration such as 30s or 1m30s");
  }

  BadScenario bad(String complaint) {
    return new BadScenario("%s %s", place, complaint);
  }

  private <T> T parse(Function<String, T> parser, String wanted) {
    try {
      return parser.apply(text());
    } catch (NumberFormatException e) {
      throw bad("must be " + wanted + ", not " + text());
    }
  }
}
