package capstan.apps;

import java.util.List;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest.ContainerRequestBuilder;

/**
 * Tour HOST HOST RACK LABEL ROOM HISTORY_URL is a master that crashes on its first attempt. On its second it runs
 * containers in each of those places, then takes ROOM containers until one is preempted. It prints what it saw.
 */
public final class Tour {
  private static final int CRASH_STATUS = 17;
  private static final int TASK_STATUS = 3;

  public static void main(String[] args) throws Exception {
    Master master = new Master();
    int attempt = ContainerId.fromString(System.getenv("CONTAINER_ID")).getApplicationAttemptId().getAttemptId();
    System.out.printf("attempt %d in %s, up to %d MB%n",
        attempt, master.registration.getQueue(), master.registration.getMaximumResourceCapability().getMemorySize());
    if (attempt == 1) {
      // Unless this container goes with its master, the next attempt will not find its room.
      master.run(1, Master.anywhere(), Master.IDLE);
      System.exit(CRASH_STATUS);
    }
    visit(master, "host " + args[0], Master.onlyOn(args[0]));
    visit(master, "host " + args[1], Master.onlyOn(args[1]));
    visit(master, "rack " + args[2], Master.anywhere().racks(new String[] {args[2]}).relaxLocality(false));
    visit(master, "label " + args[3], Master.anywhere().nodeLabelsExpression(args[3]));
    fillUntilPreempted(master, Integer.parseInt(args[4]));
    master.succeed("the tour is over", args[5]);
    System.exit(0);
  }

  private static void visit(Master master, String name, ContainerRequestBuilder place) throws Exception {
    List<Container> containers = master.run(2, place, "echo " + name + " ran on $NM_HOST; exit " + TASK_STATUS);
    for (Container container : containers) {
      master.await(() -> master.exitStatuses.containsKey(container.getId()));
      System.out.printf("%s: got %s, exit status %d%n", name, container.getNodeId().getHost(), master.exitStatuses.get(container.getId()));
    }
  }

  private static void fillUntilPreempted(Master master, int room) throws Exception {
    master.exitStatuses.clear();
    System.out.println("holding " + master.run(room, Master.anywhere(), Master.IDLE).size());
    master.await(() -> !master.exitStatuses.isEmpty());
    master.exitStatuses.forEach((id, status) ->
        System.out.printf("lost one %s a warning, exit status %d%n", master.warned.contains(id) ? "after" : "without", status));
  }
}
