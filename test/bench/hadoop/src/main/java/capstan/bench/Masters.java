package capstan.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;

/** Plays every app's master, on one thread. None polls: each calls only when it has something to fetch or release. */
final class Masters {
  /** An ask is renewed when half of this has been granted, so it never runs out. */
  private static final int ASKED = 20_000;
  private static final ContainerUpdates NO_UPDATES = new ContainerUpdates();

  final Books books;
  final Cluster cluster;

  private final List<Master> all = new ArrayList<>();
  private final Queue<Master> due = new ConcurrentLinkedQueue<>();
  private final AtomicInteger unfetched = new AtomicInteger();

  Masters(Plan plan) throws IOException {
    books = new Books(plan);
    plan.apps().forEach(app -> all.add(new Master(all.size(), app)));
    cluster = new Cluster(plan, app -> {
      unfetched.incrementAndGet();
      all.get(app).makeDue();
    });
    all.forEach(master -> master.ask(ASKED));
  }

  /** How many containers the scheduler has granted that no master has yet. Any thread may ask. */
  int unfetched() {
    return unfetched.get();
  }

  /** Makes one master's call, and returns false if none was due. */
  boolean callNext() {
    Master master = due.poll();
    if (master == null) {
      return false;
    }
    master.isDue.set(false);
    if (master.outstanding < ASKED / 2) {
      master.ask(ASKED);
    } else {
      master.call(List.of());
    }
    return true;
  }

  /** Withdraws the asks, and then makes the last releases. */
  void quiesce() {
    all.forEach(master -> master.ask(0));
    all.forEach(master -> master.call(List.of()));
  }

  private void release(Books.Held container) {
    Master owner = all.get(container.app());
    owner.releases.add(container.id());
    owner.makeDue();
  }

  private final class Master {
    final int index;
    final Plan.App app;
    final ApplicationAttemptId attempt;
    final AtomicBoolean isDue = new AtomicBoolean();
    final List<ContainerId> releases = new ArrayList<>();
    int outstanding;

    Master(int index, Plan.App app) {
      this.index = index;
      this.app = app;
      attempt = Cluster.attemptOf(index);
    }

    void makeDue() {
      if (!isDue.getAndSet(true)) {
        due.add(this);
      }
    }

    void ask(int count) {
      outstanding = count;
      call(List.of(ResourceRequest.newInstance(Priority.newInstance(1), ResourceRequest.ANY, app.resource(), count, true, app.label())));
    }

    void call(List<ResourceRequest> asks) {
      List<Container> granted = cluster.scheduler.allocate(attempt, asks, null, releases, null, null, NO_UPDATES).getContainers();
      releases.clear();
      outstanding -= granted.size();
      unfetched.addAndGet(-granted.size());
      for (Container container : granted) {
        books.grant(new Books.Held(container.getId(), Cluster.indexOf(container.getNodeId()), index), Masters.this::release);
      }
    }
  }
}
