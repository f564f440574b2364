package capstan.oracle;

import capstan.oracle.Scenario.Node;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.hadoop.net.NetworkTopology;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeStartedEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeRemovedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.util.YarnVersionInfo;

/** Stands in for the NodeManagers: their joining, leaving and heartbeats, and what runs on them. */
final class Nodes {
  private static final int PORT = 1;

  private final Manager manager;
  private final Map<String, RMNode> live = new LinkedHashMap<>();
  private final Map<String, String> racks = new HashMap<>();
  private final NavigableMap<Long, List<ContainerId>> endings = new TreeMap<>();

  /** Like a topology script, it knows the racks of nodes that have yet to join. */
  Nodes(Manager manager, Stream<Node> topology) {
    this.manager = manager;
    topology.forEach(node -> racks.putIfAbsent(node.name(), node.rack()));
  }

  void add(Node node) {
    if (live.containsKey(node.name())) {
      throw new BadScenario("there is a node %s already", node.name());
    }
    NodeId id = NodeId.newInstance(node.name(), PORT);
    RMNode added = new RMNodeImpl(id, manager.context, node.name(), PORT, PORT,
        new NodeBase(node.name(), node.rack()), Requests.resource(node.size()), YarnVersionInfo.getVersion());
    live.put(node.name(), added);
    racks.put(node.name(), node.rack());
    manager.context.getRMNodes().put(id, added);
    relabel(node.name(), node.label());
    manager.dispatcher.deliver(new RMNodeStartedEvent(id, null, null, null));
  }

  void remove(String name) {
    RMNode node = named(name);
    live.remove(name);
    manager.context.getRMNodes().remove(node.getNodeID());
    manager.dispatcher.deliver(new NodeRemovedSchedulerEvent(node));
  }

  void relabel(String name, String label) {
    NodeId id = named(name).getNodeID();
    Set<String> wanted = label.isEmpty() ? Set.of() : Set.of(label);
    if (wanted.equals(manager.labels.getLabelsOnNode(id))) {
      return;
    }
    try {
      manager.labels.replaceLabelsOnNode(Map.of(id, wanted));
    } catch (IOException e) {
      throw new BadScenario("cannot label %s: %s", name, e.getMessage());
    }
    manager.dispatcher.drain();
  }

  void heartbeat() {
    live.values().forEach(node -> manager.dispatcher.deliver(new NodeUpdateSchedulerEvent(node)));
  }

  /** Starts a container, which runs for ever if its duration is null. */
  void launch(Container container, Long duration) {
    ContainerId id = container.getId();
    // The scheduler's node is not told. It would keep the room of a killed container that it
    // knew to be launched until a heartbeat reported the exit.
    manager.scheduler.getCurrentAttemptForContainer(id).containerLaunchedOnNode(id, container.getNodeId());
    if (duration != null) {
      endings.computeIfAbsent(manager.clock.getTime() + duration, time -> new ArrayList<>()).add(id);
    }
  }

  void finishDue() {
    while (!endings.isEmpty() && endings.firstKey() <= manager.clock.getTime()) {
      endings.pollFirstEntry().getValue().forEach(this::finish);
    }
  }

  /** Frees a container's room at once. Reporting it in a heartbeat would also allocate. */
  void finish(ContainerId id) {
    RMContainer container = manager.scheduler.getRMContainer(id);
    if (container != null) {
      ContainerStatus exit = ContainerStatus.newInstance(id, ContainerState.COMPLETE, "", ContainerExitStatus.SUCCESS);
      manager.scheduler.completedContainer(container, exit, RMContainerEventType.FINISHED);
      manager.dispatcher.drain();
    }
  }

  String rackOf(String host) {
    return racks.getOrDefault(host, NetworkTopology.DEFAULT_RACK);
  }

  List<FiCaSchedulerNode> inOrder() {
    return live.values().stream().map(node -> manager.scheduler.getNode(node.getNodeID())).toList();
  }

  private RMNode named(String name) {
    RMNode node = live.get(name);
    if (node == null) {
      throw new BadScenario("there is no node %s", name);
    }
    return node;
  }
}
