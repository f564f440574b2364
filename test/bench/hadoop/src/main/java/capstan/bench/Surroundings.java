package capstan.bench;

import java.util.Set;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.LogAggregationContext;
import org.apache.hadoop.yarn.api.records.NMToken;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.ahs.RMApplicationHistoryWriter;
import org.apache.hadoop.yarn.server.resourcemanager.metrics.NoOpSystemMetricPublisher;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.ContainerAllocationExpirer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.AllocationTagsManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.MemoryPlacementConstraintManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.placement.MultiNodeSortingManager;
import org.apache.hadoop.yarn.server.resourcemanager.security.NMTokenSecretManagerInRM;
import org.apache.hadoop.yarn.server.resourcemanager.security.RMContainerTokenSecretManager;

/**
 * The rest of a ResourceManager, made to cost nothing, so that the scheduler alone is timed:
 * no token is signed, and no event reaches the state machines of apps and nodes.
 */
final class Surroundings {
  private Surroundings() {}

  static RMContextImpl newContext(Configuration conf, Consumer<Event<?>> listener) {
    Dispatcher dispatcher = dispatcherTo(listener);
    RMContextImpl context = new RMContextImpl(dispatcher, new ContainerAllocationExpirer(dispatcher),
        null, null, null, null, noContainerTokens(conf), noNodeTokens(conf), null);
    context.setYarnConfiguration(conf);
    context.setAllocationTagsManager(new AllocationTagsManager(context));
    context.setPlacementConstraintManager(new MemoryPlacementConstraintManager());
    context.setMultiNodeSortingManager(new MultiNodeSortingManager<>());
    context.setSystemMetricsPublisher(new NoOpSystemMetricPublisher());
    context.setRMApplicationHistoryWriter(new RMApplicationHistoryWriter());
    return context;
  }

  @SuppressWarnings("rawtypes") // Hadoop's interface has raw types.
  private static Dispatcher dispatcherTo(Consumer<Event<?>> listener) {
    return new Dispatcher() {
      private final EventHandler<Event> handler = listener::accept;

      @Override
      public EventHandler<Event> getEventHandler() {
        return handler;
      }

      @Override
      public void register(Class<? extends Enum> type, EventHandler other) {
        throw new UnsupportedOperationException("the listener takes every event");
      }
    };
  }

  private static RMContainerTokenSecretManager noContainerTokens(Configuration conf) {
    return new RMContainerTokenSecretManager(conf) {
      @Override
      public Token createContainerToken(ContainerId id, int version, NodeId node, String user, Resource size,
          Priority priority, long createTime, LogAggregationContext logs, String label, ContainerType type,
          ExecutionType execution, long requestId, Set<String> tags) {
        return null;
      }
    };
  }

  private static NMTokenSecretManagerInRM noNodeTokens(Configuration conf) {
    return new NMTokenSecretManagerInRM(conf) {
      @Override
      public NMToken createAndGetNMToken(String user, ApplicationAttemptId attempt, Container container) {
        return null;
      }
    };
  }
}
