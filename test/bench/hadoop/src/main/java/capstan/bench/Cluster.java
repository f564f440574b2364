package capstan.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntConsumer;
import org.apache.hadoop.net.NetworkTopology;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.util.Records;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/** A CapacityScheduler that has a plan's queues, nodes and apps, and has yet to be started. */
final class Cluster {
  final CapacityScheduler scheduler;
  final boolean asynchronous;

  private final YarnConfiguration conf = new YarnConfiguration();
  private final RMContextImpl context;
  private final RMNodeLabelsManager labels;
  private final List<RMNode> nodes = new ArrayList<>();
  private int nextNode;

  /** The scheduler calls onGrant with an app's index, while it holds its locks. */
  Cluster(Plan plan, IntConsumer onGrant) throws IOException {
    plan.properties().forEach(conf::set);
    asynchronous = conf.getBoolean(CapacitySchedulerConfiguration.SCHEDULE_ASYNCHRONOUSLY_ENABLE, false);
    // Asynchronous scheduling skips silent nodes. This spares it their heartbeats.
    conf.setLong(YarnConfiguration.RM_NM_HEARTBEAT_INTERVAL_MS, Integer.MAX_VALUE);
    // Every app would otherwise look up this machine's name for its tracking link.
    conf.set(YarnConfiguration.PROXY_ADDRESS, "127.0.0.1:8088");
    UserGroupInformation.setConfiguration(conf);
    ResourceUtils.resetResourceTypes(conf);
    context = Surroundings.newContext(conf, event -> {
      if (event.getType() == RMAppAttemptEventType.CONTAINER_ALLOCATED) {
        onGrant.accept(((RMAppAttemptEvent) event).getApplicationAttemptId().getApplicationId().getId());
      }
    });
    labels = new RMNodeLabelsManager();
    labels.setRMContext(context);
    labels.init(conf);
    context.setNodeLabelManager(labels);
    scheduler = new CapacityScheduler();
    context.setScheduler(scheduler);
    scheduler.setConf(conf);
    scheduler.setRMContext(context);

    // Each node that joins has every queue computed anew, so the queues come after the nodes.
    scheduler.init(withOneRemovableQueue());
    for (Plan.Node node : plan.nodes()) {
      addNode(node);
    }
    scheduler.reinitialize(conf, context);
    for (int app = 0; app < plan.apps().size(); app++) {
      addApp(attemptOf(app), plan.apps().get(app));
    }
  }

  static ApplicationAttemptId attemptOf(int app) {
    return ApplicationAttemptId.newInstance(ApplicationId.newInstance(0, app), 1);
  }

  static int indexOf(NodeId node) {
    return node.getPort() - 1;
  }

  /** The nodes take turns. */
  void heartbeat() {
    scheduler.handle(new NodeUpdateSchedulerEvent(nodes.get(nextNode)));
    nextNode = (nextNode + 1) % nodes.size();
  }

  long countContainers() {
    return scheduler.getAllNodes().stream().mapToLong(SchedulerNode::getNumContainers).sum();
  }

  private YarnConfiguration withOneRemovableQueue() {
    YarnConfiguration first = new YarnConfiguration(conf);
    conf.getValByRegex("^" + CapacitySchedulerConfiguration.PREFIX + "root").keySet().forEach(first::unset);
    Map.of("root.queues", "first", "root.first.capacity", "100", "root.first.state", "STOPPED")
        .forEach((key, value) -> first.set(CapacitySchedulerConfiguration.PREFIX + key, value));
    return first;
  }

  private void addNode(Plan.Node planned) throws IOException {
    NodeId id = NodeId.newInstance("node" + nodes.size(), nodes.size() + 1);
    if (!planned.label().isEmpty()) {
      labels.addToCluserNodeLabels(List.of(NodeLabel.newInstance(planned.label(), true)));
      labels.replaceLabelsOnNode(Map.of(id, Set.of(planned.label())));
    }
    NodeBase place = new NodeBase(id.getHost(), NetworkTopology.DEFAULT_RACK);
    RMNode node = new RMNodeImpl(id, context, id.getHost(), id.getPort(), 0, place, planned.resource(), "") {
      @Override
      public NodeState getState() {
        return NodeState.RUNNING;
      }
    };
    nodes.add(node);
    context.getRMNodes().put(id, node);
    scheduler.handle(new NodeAddedSchedulerEvent(node));
  }

  /** Its master is unmanaged, and takes no room. */
  private void addApp(ApplicationAttemptId attemptId, Plan.App planned) {
    ApplicationId id = attemptId.getApplicationId();
    ApplicationSubmissionContext submission = Records.newRecord(ApplicationSubmissionContext.class);
    submission.setApplicationId(id);
    submission.setUnmanagedAM(true);
    submission.setMaxAppAttempts(1);
    submission.setPriority(Priority.newInstance(0));
    List<ResourceRequest> master = List.of(
        ResourceRequest.newInstance(RMAppAttemptImpl.AM_CONTAINER_PRIORITY, ResourceRequest.ANY, Resource.newInstance(0, 0), 1));
    context.getRMApps().put(id, new RMAppImpl(id, context, conf, "bench", planned.user(), planned.queue(),
        submission, scheduler, null, 0, "YARN", Set.of(), master) {
      private final RMAppAttempt attempt = new RMAppAttemptImpl(attemptId, context, Cluster.this.scheduler, null, submission, Cluster.this.conf, master, this);

      @Override
      public RMAppAttempt getCurrentAppAttempt() {
        return attempt;
      }
    });
    scheduler.handle(new AppAddedSchedulerEvent(id, planned.queue(), planned.user()));
    scheduler.handle(new AppAttemptAddedSchedulerEvent(attemptId, false));
    if (scheduler.getApplicationAttempt(attemptId) == null) {
      throw new IllegalStateException("the scheduler refused " + planned);
    }
  }
}
