package capstan.oracle;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.SchedulingEditPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs Hadoop's scheduling edit policies, such as preemption, at their intervals of virtual time. */
final class Monitors {
  private static final Logger LOG = LoggerFactory.getLogger(Monitors.class);

  private static final class Monitor {
    final SchedulingEditPolicy policy;
    long lastRound;

    Monitor(SchedulingEditPolicy policy, long now) {
      this.policy = policy;
      this.lastRound = now;
    }
  }

  private final Manager manager;
  private Map<String, Monitor> running = Map.of();

  Monitors(Manager manager) {
    this.manager = manager;
  }

  /** As in Hadoop, a policy that stays configured keeps what it remembers. */
  void configure(Collection<String> classNames) throws ReflectiveOperationException {
    Map<String, Monitor> wanted = new LinkedHashMap<>();
    for (String name : classNames) {
      Monitor kept = running.get(name);
      wanted.put(name, kept != null ? kept : new Monitor(create(name), manager.clock.getTime()));
    }
    running = wanted;
  }

  void runDue() {
    if (running.isEmpty()) {
      return;
    }
    manager.timestamps.ageQueues(manager.scheduler);
    for (Monitor monitor : running.values()) {
      while (monitor.lastRound + interval(monitor.policy) <= manager.clock.getTime()) {
        monitor.lastRound += interval(monitor.policy);
        manager.timestamps.withReservationAges(manager.scheduler, () -> round(monitor.policy));
        manager.dispatcher.drain();
      }
    }
  }

  private SchedulingEditPolicy create(String className) throws ReflectiveOperationException {
    if (className.equals(ProportionalCapacityPreemptionPolicy.class.getName())) {
      return new ProportionalCapacityPreemptionPolicy(manager.context, manager.scheduler, manager.clock);
    }
    SchedulingEditPolicy policy =
        Class.forName(className).asSubclass(SchedulingEditPolicy.class).getConstructor().newInstance();
    policy.init(manager.context.getYarnConfiguration(), manager.context, manager.scheduler);
    return policy;
  }

  private static long interval(SchedulingEditPolicy policy) {
    if (policy.getMonitoringInterval() <= 0) {
      throw new BadScenario("the interval of %s must be positive", policy.getPolicyName());
    }
    return policy.getMonitoringInterval();
  }

  private static void round(SchedulingEditPolicy policy) {
    try {
      policy.editSchedule();
    } catch (RuntimeException e) {
      // A ResourceManager also gives up the round, and carries on.
      LOG.error("a round of {} failed: {}", policy.getPolicyName(), e.toString());
    }
  }
}
