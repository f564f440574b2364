package capstan.oracle;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.util.Time;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractCSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueueUsageTracker;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;

/**
 * Replaces the times that Hadoop takes from the real clock and then decides by. Left alone, ties
 * would depend on what fell into one millisecond, and nothing would ever grow old.
 */
final class Timestamps {
  private static final PrivateField ATTEMPT_START = new PrivateField(SchedulerApplicationAttempt.class, "startTime");
  private static final PrivateField CONTAINER_CREATION = new PrivateField(RMContainerImpl.class, "creationTime");
  private static final PrivateField QUEUE_USAGE = new PrivateField(AbstractCSQueue.class, "usageTracker");
  private static final long STAMPS_PER_MILLISECOND = 100;
  private static final long FAR_FUTURE = Long.MAX_VALUE / 2;

  /** The virtual time of a queue's last submission, and the real time that stands for it. */
  private record LastSubmission(long virtual, long real) {}

  private final VirtualClock clock;
  private final Map<String, LastSubmission> lastSubmissions = new HashMap<>();
  private long lastStamp;

  Timestamps(VirtualClock clock) {
    this.clock = clock;
  }

  /** A time that follows the virtual clock, never repeats, and is long past by the real one. */
  long next() {
    lastStamp = Math.max(lastStamp + 1, clock.getTime() * STAMPS_PER_MILLISECOND);
    return lastStamp;
  }

  /** The attempt is in a sorted set already, but it was the newest there and stays so. */
  void stamp(SchedulerApplicationAttempt attempt) {
    ATTEMPT_START.set(attempt, next());
  }

  void stamp(RMContainer container) {
    CONTAINER_CREATION.set(container, next());
  }

  /** Runs a round of preemption, in which only reservations of a certain age may claim a node. */
  void withReservationAges(CapacityScheduler scheduler, Runnable round) {
    long delay = scheduler.getConfiguration().getPUOrderingPolicyUnderUtilizedPreemptionDelay();
    List<RMContainer> young = scheduler.getAllNodes().stream()
        .map(SchedulerNode::getReservedContainer)
        .filter(held -> held != null && clock.getTime() - createdAt(held) < delay)
        .toList();
    young.forEach(held -> CONTAINER_CREATION.set(held, held.getCreationTime() + FAR_FUTURE));
    try {
      round.run();
    } finally {
      young.forEach(held -> CONTAINER_CREATION.set(held, held.getCreationTime() - FAR_FUTURE));
    }
  }

  /** Makes auto-created queues look as idle as they are in virtual time. Call it every second. */
  void ageQueues(CapacityScheduler scheduler) {
    for (CSQueue queue : scheduler.getCapacitySchedulerQueueManager().getQueues().values()) {
      if (!(queue instanceof AbstractCSQueue dynamic) || !dynamic.isDynamicQueue()) {
        continue;
      }
      CSQueueUsageTracker usage = (CSQueueUsageTracker) QUEUE_USAGE.get(dynamic);
      LastSubmission last = lastSubmissions.get(queue.getQueuePath());
      boolean unchanged = last != null && last.real() == usage.getLastSubmittedTimestamp();
      long virtual = unchanged ? last.virtual() : clock.getTime() - VirtualClock.SECOND;
      long real = Time.monotonicNow() - (clock.getTime() - virtual);
      usage.setLastSubmittedTimestamp(real);
      lastSubmissions.put(queue.getQueuePath(), new LastSubmission(virtual, real));
    }
  }

  private static long createdAt(RMContainer container) {
    long milliseconds = container.getCreationTime() / STAMPS_PER_MILLISECOND;
    return milliseconds - milliseconds % VirtualClock.SECOND;
  }
}
