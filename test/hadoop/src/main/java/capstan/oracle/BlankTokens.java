package capstan.oracle;

import java.util.Set;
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
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.AMLivelinessMonitor;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.ContainerAllocationExpirer;
import org.apache.hadoop.yarn.server.resourcemanager.security.AMRMTokenSecretManager;
import org.apache.hadoop.yarn.server.resourcemanager.security.NMTokenSecretManagerInRM;
import org.apache.hadoop.yarn.server.resourcemanager.security.RMContainerTokenSecretManager;

/**
 * Secret managers that sign nothing, because a real token needs its node's address from DNS.
 * All scenarios share them, since each holds a timer thread.
 */
final class BlankTokens {
  private static final Configuration CONF = new Configuration(false);

  private static final RMContainerTokenSecretManager CONTAINERS = new RMContainerTokenSecretManager(CONF) {
    @Override
    public Token createContainerToken(ContainerId id, int version, NodeId node, String user, Resource size,
        Priority priority, long createTime, LogAggregationContext logs, String label, ContainerType type,
        ExecutionType execution, long requestId, Set<String> tags) {
      return null;
    }
  };

  private static final NMTokenSecretManagerInRM NODES = new NMTokenSecretManagerInRM(CONF) {
    @Override
    public NMToken createAndGetNMToken(String user, ApplicationAttemptId attempt, Container container) {
      return null;
    }
  };

  private static final AMRMTokenSecretManager MASTERS = new AMRMTokenSecretManager(CONF, null) {
    @Override
    public org.apache.hadoop.security.token.Token<AMRMTokenIdentifier> createAndGetAMRMToken(
        ApplicationAttemptId attempt) {
      return null;
    }
  };

  private BlankTokens() {}

  /** Only this constructor of the context takes secret managers. The monitors are never started. */
  static RMContextImpl newContext(Dispatcher dispatcher) {
    return new RMContextImpl(dispatcher, new ContainerAllocationExpirer(dispatcher),
        new AMLivelinessMonitor(dispatcher), new AMLivelinessMonitor(dispatcher), null,
        MASTERS, CONTAINERS, NODES, null);
  }
}
