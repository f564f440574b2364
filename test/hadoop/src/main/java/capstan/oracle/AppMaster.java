package capstan.oracle;

import capstan.oracle.Scenario.Ask;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.FinishApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterRequest;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;

/** The master of one attempt, speaking Hadoop's master protocol. */
final class AppMaster {
  private final Manager manager;
  private final Nodes nodes;
  private final RMAppAttempt attempt;
  private final UserGroupInformation identity;
  private boolean registered;
  private int asksMade;
  private int responseId;

  AppMaster(Manager manager, Nodes nodes, RMAppAttempt attempt) {
    this.manager = manager;
    this.nodes = nodes;
    this.attempt = attempt;
    identity = UserGroupInformation.createRemoteUser(attempt.getAppAttemptId().toString());
    identity.addTokenIdentifier(new AMRMTokenIdentifier(attempt.getAppAttemptId(), 0));
  }

  boolean isAlive() {
    RMAppAttemptState state = attempt.getAppAttemptState();
    return state == RMAppAttemptState.LAUNCHED || state == RMAppAttemptState.RUNNING;
  }

  /** Makes those of the app's asks that it has not made yet, and launches what it was granted. */
  void allocate(List<Ask> asks) throws Refusal {
    register();
    List<ResourceRequest> rows = new ArrayList<>();
    for (; asksMade < asks.size(); asksMade++) {
      rows.addAll(Requests.rows(asks.get(asksMade), asksMade, nodes::rackOf));
    }
    AllocateRequest request = AllocateRequest.newInstance(responseId, 0, rows, List.of(), null);
    AllocateResponse response = manager.call(identity, () -> manager.masters.allocate(request));
    responseId = response.getResponseId();
    for (Container granted : response.getAllocatedContainers()) {
      nodes.launch(granted, asks.get((int) granted.getAllocationRequestId()).duration());
    }
    manager.dispatcher.drain();
  }

  void exit(FinalApplicationStatus status) throws Refusal {
    register();
    FinishApplicationMasterRequest request = FinishApplicationMasterRequest.newInstance(status, "", "");
    manager.call(identity, () -> manager.masters.finishApplicationMaster(request));
    manager.dispatcher.drain();
    if (attempt.getMasterContainer() != null) {
      nodes.finish(attempt.getMasterContainer().getId());
    }
  }

  private void register() throws Refusal {
    if (!registered) {
      manager.call(identity,
          () -> manager.masters.registerApplicationMaster(RegisterApplicationMasterRequest.newInstance("", 0, "")));
      manager.dispatcher.drain();
      registered = true;
    }
  }
}
