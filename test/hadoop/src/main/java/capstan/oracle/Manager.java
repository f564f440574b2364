package capstan.oracle;

import java.io.IOException;
import java.lang.reflect.UndeclaredThrowableException;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.service.ServiceOperations;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.resourcemanager.ApplicationMasterService;
import org.apache.hadoop.yarn.server.resourcemanager.ClientRMService;
import org.apache.hadoop.yarn.server.resourcemanager.NodesListManagerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.RMAppManager;
import org.apache.hadoop.yarn.server.resourcemanager.RMAppManagerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.ahs.RMApplicationHistoryWriter;
import org.apache.hadoop.yarn.server.resourcemanager.metrics.NoOpSystemMetricPublisher;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.AllocationTagsManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.MemoryPlacementConstraintManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.placement.MultiNodeSortingManager;
import org.apache.hadoop.yarn.server.resourcemanager.security.QueueACLsManager;
import org.apache.hadoop.yarn.server.security.ApplicationACLsManager;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * The parts of a ResourceManager that decide anything, wired together. They are initialised but
 * never started, since starting is what opens their ports and runs their threads.
 */
final class Manager implements AutoCloseable {
  static {
    Users.install();
    // Lets a queue that is removed and added again register its metrics twice.
    DefaultMetricsSystem.setMiniClusterMode(true);
  }

  /** A call to one of the ResourceManager's protocols. */
  interface Call<T> {
    T make() throws IOException, YarnException;
  }

  final VirtualClock clock = new VirtualClock();
  final Timestamps timestamps = new Timestamps(clock);
  final DrainingDispatcher dispatcher = new DrainingDispatcher();
  final RMNodeLabelsManager labels = new RMNodeLabelsManager();
  final CapacityScheduler scheduler = new CapacityScheduler();
  final RMContextImpl context = BlankTokens.newContext(dispatcher);
  final ApplicationMasterService masters = new ApplicationMasterService(context, scheduler);
  final Lifetimes lifetimes = new Lifetimes(context, clock);
  final Monitors monitors = new Monitors(this);
  private Settings settings;

  private Manager(Settings settings) {
    this.settings = settings;
  }

  static Manager create(Settings settings, Map<String, Boolean> exclusiveLabels) throws Refusal {
    Manager manager = null;
    try {
      YarnConfiguration conf = settings.toHadoop();
      // This comes first, since even the constructors of Hadoop's parts build resources.
      ResourceUtils.resetResourceTypes(conf);
      manager = new Manager(settings);
      manager.init(conf, exclusiveLabels);
      return manager;
    } catch (IOException | ReflectiveOperationException | RuntimeException e) {
      if (manager != null) {
        manager.close();
      }
      throw new Refusal(e);
    }
  }

  /** Does what {@code yarn rmadmin -refreshQueues} does. */
  void refresh(Map<String, String> changes) throws Refusal {
    Settings changed = settings.with(changes);
    try {
      scheduler.reinitialize(changed.toHadoop(), context);
      monitors.configure(changed.monitorPolicies());
      settings = changed;
    } catch (IOException | ReflectiveOperationException | RuntimeException e) {
      throw new Refusal(e);
    } finally {
      dispatcher.drain();
    }
  }

  /** Makes a call, whose events wait for the next drain. Over RPC, any exception is a refusal. */
  <T> T call(UserGroupInformation caller, Call<T> call) throws Refusal {
    try {
      return caller.doAs((PrivilegedExceptionAction<T>) call::make);
    } catch (UndeclaredThrowableException e) {
      throw new Refusal(e.getCause());
    } catch (IOException | InterruptedException | RuntimeException e) {
      throw new Refusal(e);
    }
  }

  /** Also clears what Hadoop keeps in static fields, which the next scenario must not inherit. */
  @Override
  public void close() {
    ServiceOperations.stopQuietly(scheduler);
    YarnAuthorizationProvider.destroy();
    QueueMetrics.clearQueueMetrics();
    DefaultMetricsSystem.shutdown();
  }

  private void init(YarnConfiguration conf, Map<String, Boolean> exclusiveLabels)
      throws IOException, ReflectiveOperationException {
    fillContext(conf);
    routeEvents();
    addLabels(conf, exclusiveLabels);
    scheduler.setConf(conf);
    scheduler.setRMContext(context);
    scheduler.setClock(clock);
    scheduler.init(conf);
    addProtocols(conf);
    monitors.configure(settings.monitorPolicies());
  }

  private void fillContext(YarnConfiguration conf) {
    context.setYarnConfiguration(conf);
    context.setScheduler(scheduler);
    context.setStateStore(new InlineStateStore(dispatcher));
    context.setNodeLabelManager(labels);
    context.setRMAppLifetimeMonitor(lifetimes);
    context.setAllocationTagsManager(new AllocationTagsManager(context));
    context.setPlacementConstraintManager(new MemoryPlacementConstraintManager());
    context.setMultiNodeSortingManager(new MultiNodeSortingManager<>());
    context.setSystemMetricsPublisher(new NoOpSystemMetricPublisher());
    context.setRMApplicationHistoryWriter(new RMApplicationHistoryWriter() {
      // The one hook that every new container passes, reservations included.
      @Override
      public void containerStarted(RMContainer container) {
        timestamps.stamp(container);
      }
    });
  }

  private void routeEvents() {
    dispatcher.on(SchedulerEventType.class, this::toScheduler);
    dispatcher.on(RMAppEventType.class, new ResourceManager.ApplicationEventDispatcher(context));
    dispatcher.on(RMAppAttemptEventType.class, new ResourceManager.ApplicationAttemptEventDispatcher(context));
    dispatcher.on(RMNodeEventType.class, new ResourceManager.NodeEventDispatcher(context));
    // These tell masters about nodes, and evict ended apps from memory.
    dispatcher.ignore(NodesListManagerEventType.class);
    dispatcher.ignore(RMAppManagerEventType.class);
  }

  private void toScheduler(SchedulerEvent event) {
    scheduler.handle(event);
    if (event instanceof AppAttemptAddedSchedulerEvent added) {
      FiCaSchedulerApp attempt = scheduler.getApplicationAttempt(added.getApplicationAttemptId());
      if (attempt != null) {
        timestamps.stamp(attempt);
      }
    }
  }

  private void addLabels(YarnConfiguration conf, Map<String, Boolean> exclusiveLabels) throws IOException {
    labels.setRMContext(context);
    labels.init(conf);
    for (Map.Entry<String, Boolean> label : exclusiveLabels.entrySet()) {
      labels.addToCluserNodeLabels(List.of(NodeLabel.newInstance(label.getKey(), label.getValue())));
    }
  }

  private void addProtocols(YarnConfiguration conf) {
    masters.init(conf);
    ApplicationACLsManager appAcls = new ApplicationACLsManager(conf);
    RMAppManager apps = new RMAppManager(context, scheduler, masters, appAcls, conf) {
      // Auto-created queues are given capacity in order of submission time.
      @Override
      protected void submitApplication(ApplicationSubmissionContext submission, long realTime,
          UserGroupInformation user) throws YarnException {
        super.submitApplication(submission, timestamps.next(), user);
      }
    };
    ClientRMService clients = new ClientRMService(
        context, scheduler, apps, appAcls, QueueACLsManager.getQueueACLsManager(scheduler, conf), null);
    clients.init(conf);
    context.setClientRMService(clients);
  }
}
