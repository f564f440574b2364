package capstan.oracle;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A scenario file, parsed. Times are milliseconds, and what the file may leave to Hadoop is null.
 *
 * @param labels whether each label that the file declares is exclusive
 */
record Scenario(
    Map<String, String> properties, Map<String, Boolean> labels, List<Node> nodes, List<Step> steps) {

  record Size(long memoryMb, int vcores, Map<String, Long> named) {}

  record Node(String name, Size size, String rack, String label) {}

  record Master(Size size, String label) {}

  record Ask(int count, Size size, int priority, String label, List<String> hosts,
      List<String> racks, boolean relaxLocality, Long duration) {}

  sealed interface Step {}

  record Submit(String app, String name, String user, List<String> groups, String queue,
      Integer priority, Long lifetime, int attempts, Master master, List<Ask> asks) implements Step {}

  record AskMore(String app, List<Ask> asks) implements Step {}

  record Finish(String app) implements Step {}

  record Kill(String app) implements Step {}

  record Move(String app, String queue) implements Step {}

  record SetPriority(String app, int priority) implements Step {}

  record AddNodes(List<Node> nodes) implements Step {}

  record RemoveNode(String node) implements Step {}

  record Relabel(String node, String label) implements Step {}

  /** A null value removes its key. */
  record Configure(Map<String, String> properties) implements Step {}

  record Advance(long duration) implements Step {}

  record Expect() implements Step {}

  /** The nodes of the start, and those that join later. */
  Stream<Node> allNodes() {
    return Stream.concat(nodes.stream(), all(AddNodes.class).flatMap(add -> add.nodes().stream()));
  }

  /** Whether each label is exclusive. One that only an ask names is unknown to the cluster. */
  Map<String, Boolean> clusterLabels() {
    Map<String, Boolean> exclusive = new TreeMap<>(labels);
    Stream.concat(allNodes().map(Node::label), all(Relabel.class).map(Relabel::label))
        .filter(label -> !label.isEmpty())
        .forEach(label -> exclusive.putIfAbsent(label, true));
    return exclusive;
  }

  boolean usesLabels() {
    return !clusterLabels().isEmpty()
        || Stream.concat(allAsks().map(Ask::label), allMasters().map(Master::label))
            .anyMatch(label -> label != null && !label.isEmpty());
  }

  Stream<String> namedResources() {
    return Stream.of(allNodes().map(Node::size), allAsks().map(Ask::size), allMasters().map(Master::size))
        .flatMap(sizes -> sizes)
        .flatMap(size -> size.named().keySet().stream());
  }

  private Stream<Ask> allAsks() {
    return Stream.concat(all(Submit.class).map(Submit::asks), all(AskMore.class).map(AskMore::asks))
        .flatMap(List::stream);
  }

  private Stream<Master> allMasters() {
    return all(Submit.class).map(Submit::master).filter(Objects::nonNull);
  }

  private <S extends Step> Stream<S> all(Class<S> kind) {
    return steps.stream().filter(kind::isInstance).map(kind::cast);
  }
}
