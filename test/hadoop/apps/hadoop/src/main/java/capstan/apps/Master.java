package capstan.apps;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest.ContainerRequestBuilder;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** A registered application master, on Hadoop's own clients, that does one thing at a time. */
final class Master {
  static final Resource CONTAINER_SIZE = Resource.newInstance(1024, 1);
  static final String IDLE = "sleep 3600";

  final RegisterApplicationMasterResponse registration;
  final Map<ContainerId, Integer> exitStatuses = new HashMap<>();
  /** The containers that a preemption message has named while they ran. */
  final Set<ContainerId> warned = new HashSet<>();

  private final AMRMClient<ContainerRequest> scheduler = AMRMClient.createAMRMClient();
  private final NMClient nodes = NMClient.createNMClient();
  private final List<Container> granted = new ArrayList<>();
  private int requests;

  Master() throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    scheduler.init(conf);
    scheduler.start();
    nodes.init(conf);
    nodes.start();
    registration = scheduler.registerApplicationMaster(System.getenv("NM_HOST"), 4242, "");
  }

  static ContainerLaunchContext shell(String command, Map<String, String> environment) {
    List<String> logged = List.of("(" + command + ") 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr");
    return ContainerLaunchContext.newInstance(Map.of(), environment, logged, null, null, null);
  }

  static ContainerRequestBuilder anywhere() {
    return ContainerRequest.newBuilder().capability(CONTAINER_SIZE);
  }

  static ContainerRequestBuilder onlyOn(String host) {
    return anywhere().nodes(new String[] {host}).relaxLocality(false);
  }

  /** Asks for containers, waits for them all, and starts a command in each. */
  List<Container> run(int count, ContainerRequestBuilder place, String command) throws Exception {
    // Requests of one priority must agree on whether locality may be relaxed.
    requests++;
    ContainerRequest request = place.priority(Priority.newInstance(requests)).allocationRequestId(requests).build();
    for (int i = 0; i < count; i++) {
      scheduler.addContainerRequest(request);
    }
    await(() -> granted.size() >= count);
    List<Container> containers = List.copyOf(granted);
    granted.clear();
    for (Container container : containers) {
      if (!container.getPriority().equals(request.getPriority()) || container.getAllocationRequestId() != requests
          || !container.getResource().equals(CONTAINER_SIZE)) {
        throw new IllegalStateException(container + " does not answer " + request);
      }
      scheduler.removeContainerRequest(request);
      nodes.startContainer(container, shell(command, Map.of()));
    }
    return containers;
  }

  /** Sends heartbeats until something holds. */
  void await(BooleanSupplier holds) throws Exception {
    while (!holds.getAsBoolean()) {
      Thread.sleep(200);
      AllocateResponse news = scheduler.allocate(0.5f);
      granted.addAll(news.getAllocatedContainers());
      news.getCompletedContainersStatuses().forEach(status -> exitStatuses.put(status.getContainerId(), status.getExitStatus()));
      if (news.getPreemptionMessage() != null) {
        news.getPreemptionMessage().getContract().getContainers().stream()
            .map(victim -> victim.getId()).filter(id -> !exitStatuses.containsKey(id)).forEach(warned::add);
      }
    }
  }

  void succeed(String message, String historyUrl) throws Exception {
    scheduler.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, message, historyUrl);
  }
}
