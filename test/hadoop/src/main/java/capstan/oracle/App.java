package capstan.oracle;

import capstan.oracle.Scenario.Ask;
import capstan.oracle.Scenario.Submit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.MoveApplicationAcrossQueuesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.UpdateApplicationPriorityRequest;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.server.resourcemanager.ClientRMService;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;

/** One application of a scenario: what its user does through Hadoop's client protocol, and its state. */
final class App {
  private static final PrivateField MASTER_REQUESTS = new PrivateField(RMAppImpl.class, "amReqs");

  private final Manager manager;
  private final Nodes nodes;
  private final Submit submit;
  private final ApplicationSubmissionContext submission;
  private final ClientRMService service;
  private final List<Ask> asks;
  private AppMaster master;
  private String refusal;
  private boolean finishedWithoutMaster;

  App(Manager manager, Nodes nodes, ApplicationId id, Submit submit) {
    this.manager = manager;
    this.nodes = nodes;
    this.submit = submit;
    submission = Requests.submission(id, submit);
    service = manager.context.getClientRMService();
    asks = new ArrayList<>(submit.asks());
  }

  void submit() {
    try {
      manager.call(user(), () -> service.submitApplication(SubmitApplicationRequest.newInstance(submission)));
    } catch (Refusal e) {
      refusal = e.getMessage();
      return;
    }
    if (submit.master() == null) {
      // Hadoop would charge one minimum allocation to the AM limits. A scenario means no master at all.
      MASTER_REQUESTS.set(record(), Requests.masterRows(Resource.newInstance(0, 0), RMNodeLabelsManager.NO_LABEL));
    }
    manager.dispatcher.drain();
    if (submit.master() == null && record().getCurrentAppAttempt() != null) {
      startMaster(record().getCurrentAppAttempt());
      allocate();
    }
  }

  /** The master of a later attempt knows nothing of the earlier ones, so makes every ask anew. */
  void startMaster(RMAppAttempt attempt) {
    master = new AppMaster(manager, nodes, attempt);
  }

  void ask(List<Ask> more) {
    asks.addAll(more);
    allocate();
  }

  void allocate() {
    if (!hasMaster()) {
      return;
    }
    try {
      master.allocate(asks);
    } catch (Refusal e) {
      // Hadoop refuses the whole call for one invalid ask, which real masters do not survive.
      refusal = e.getMessage();
      exit(FinalApplicationStatus.FAILED);
    }
  }

  void finish() {
    if (hasMaster()) {
      exit(FinalApplicationStatus.SUCCEEDED);
    } else if (!hasEnded()) {
      // Only a master can finish an app. To the scheduler, a kill is the same.
      kill();
      finishedWithoutMaster = true;
    }
  }

  void kill() {
    if (hasEnded()) {
      return;
    }
    try {
      asUser(() -> service.forceKillApplication(KillApplicationRequest.newInstance(id())));
    } catch (Refusal e) {
      throw new IllegalStateException("Hadoop would not kill " + name(), e);
    }
  }

  void move(String queue) throws Refusal {
    asUser(() -> service.moveApplicationAcrossQueues(MoveApplicationAcrossQueuesRequest.newInstance(id(), queue)));
  }

  void setPriority(int priority) throws Refusal {
    asUser(() -> service.updateApplicationPriority(
        UpdateApplicationPriorityRequest.newInstance(id(), Priority.newInstance(priority))));
  }

  String name() {
    return submit.app();
  }

  /** The queue's path, or the name that was given if there is no such queue. */
  String queue() {
    if (attempt() != null) {
      return attempt().getCSLeafQueue().getQueuePath();
    }
    String name = record() == null ? submission.getQueue() : record().getQueue();
    CSQueue queue = manager.scheduler.getQueue(name);
    return queue == null ? name : queue.getQueuePath();
  }

  YarnApplicationState state() {
    if (refusal != null) {
      return YarnApplicationState.FAILED;
    }
    if (finishedWithoutMaster) {
      return YarnApplicationState.FINISHED;
    }
    YarnApplicationState state = record().createApplicationState();
    // Hadoop lets an unmanaged master register before its app is activated.
    boolean waiting = state == YarnApplicationState.RUNNING && submit.master() == null && !isActive();
    return waiting ? YarnApplicationState.ACCEPTED : state;
  }

  String diagnostics() {
    if (refusal != null) {
      return refusal;
    }
    YarnApplicationState state = state();
    boolean isWell = state == YarnApplicationState.RUNNING || state == YarnApplicationState.FINISHED;
    return isWell ? "" : Messages.clean(record().getDiagnostics().toString());
  }

  boolean isActive() {
    FiCaSchedulerApp attempt = attempt();
    return attempt != null && attempt.getCSLeafQueue().getApplications().stream().anyMatch(app -> app == attempt);
  }

  Collection<RMContainer> containers() {
    return attempt() == null ? List.of() : attempt().getLiveContainers();
  }

  Collection<RMContainer> reservations() {
    return attempt() == null ? List.of() : attempt().getReservedContainers();
  }

  int preempted() {
    if (record() == null) {
      return 0;
    }
    RMAppMetrics metrics = record().getRMAppMetrics();
    return metrics.getNumAMContainersPreempted() + metrics.getNumNonAMContainersPreempted();
  }

  private void exit(FinalApplicationStatus status) {
    try {
      master.exit(status);
    } catch (Refusal e) {
      throw new IllegalStateException("Hadoop would not let the master of " + name() + " exit", e);
    }
  }

  private void asUser(Manager.Call<?> call) throws Refusal {
    try {
      manager.call(user(), call);
    } finally {
      manager.dispatcher.drain();
    }
  }

  private UserGroupInformation user() {
    return Users.caller(submit.user(), submit.groups());
  }

  private boolean hasMaster() {
    return master != null && master.isAlive();
  }

  private boolean hasEnded() {
    return record() == null || record().isAppInCompletedStates();
  }

  private ApplicationId id() {
    return submission.getApplicationId();
  }

  /** Null if the submission was refused outright. */
  private RMApp record() {
    return manager.context.getRMApps().get(id());
  }

  /** Null unless the scheduler holds the app. */
  private FiCaSchedulerApp attempt() {
    var held = manager.scheduler.getSchedulerApplications().get(id());
    return held == null ? null : held.getCurrentAppAttempt();
  }
}
