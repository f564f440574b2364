package capstan.oracle;

import capstan.oracle.Scenario.Node;
import capstan.oracle.Scenario.Size;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.net.NetworkTopology;

/** The cluster on which a configuration file is judged. */
final class FixedCluster {
  private static final Size NODE_SIZE = new Size(100 * 1024, 64, Map.of());
  private static final int UNLABELLED_NODES = 10;
  private static final int NODES_PER_LABEL = 2;
  private static final Pattern LABEL_IN_KEY = Pattern.compile("\\.accessible-node-labels\\.([^.]+)\\.");
  private static final Pattern LABEL = Pattern.compile("[0-9a-zA-Z][0-9a-zA-Z_-]{0,254}");

  private FixedCluster() {}

  static Scenario around(Path file) throws Refusal {
    Map<String, String> properties = Settings.readXml(file);
    List<Node> nodes = new ArrayList<>();
    add(nodes, UNLABELLED_NODES, "");
    labelsIn(properties).forEach(label -> add(nodes, NODES_PER_LABEL, label));
    return new Scenario(properties, Map.of(), nodes, List.of());
  }

  private static void add(List<Node> nodes, int count, String label) {
    for (int i = 0; i < count; i++) {
      nodes.add(new Node("n-" + (nodes.size() + 1), NODE_SIZE, NetworkTopology.DEFAULT_RACK, label));
    }
  }

  private static Set<String> labelsIn(Map<String, String> properties) {
    Configuration expanded = new Configuration(false);
    properties.forEach(expanded::set);
    Set<String> labels = new TreeSet<>();
    for (String key : properties.keySet()) {
      Matcher inKey = LABEL_IN_KEY.matcher(key);
      if (inKey.find()) {
        labels.add(inKey.group(1));
      } else if (key.endsWith(".accessible-node-labels") || key.endsWith(".default-node-label-expression")) {
        labels.addAll(expanded.getTrimmedStringCollection(key));
      }
    }
    // "*" and the like are not names that a node can carry.
    labels.removeIf(LABEL.asMatchPredicate().negate());
    return labels;
  }
}
