package capstan.oracle;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.monitor.RMAppLifetimeMonitor;

/** Kills an app when the lifetime that Hadoop granted it has passed on the virtual clock. */
final class Lifetimes extends RMAppLifetimeMonitor {
  private final RMContext context;
  private final VirtualClock clock;
  private final Map<ApplicationId, Long> deadlines = new TreeMap<>();

  Lifetimes(RMContext context, VirtualClock clock) {
    super(context);
    this.context = context;
    this.clock = clock;
  }

  @Override
  public void registerApp(ApplicationId app, ApplicationTimeoutType type, long expireTime) {
    long lifetime = expireTime - context.getRMApps().get(app).getSubmitTime();
    deadlines.put(app, clock.getTime() + lifetime);
  }

  @Override
  public void unregisterApp(ApplicationId app, ApplicationTimeoutType type) {
    deadlines.remove(app);
  }

  void expireDue() {
    for (ApplicationId app : List.copyOf(deadlines.keySet())) {
      if (deadlines.get(app) <= clock.getTime()) {
        deadlines.remove(app);
        context.getDispatcher().getEventHandler().handle(
            new RMAppEvent(app, RMAppEventType.KILL, "The application's lifetime is over."));
      }
    }
  }
}
