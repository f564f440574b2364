package capstan.oracle;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerNode;

/** Describes the cluster as JSON. It only reads, so a checkpoint cannot change what follows. */
final class Report {
  private Report() {}

  static JsonObject of(
      Collection<App> apps, CapacityScheduler scheduler, Set<String> labels, List<FiCaSchedulerNode> nodes) {
    List<CSQueue> queues = tree(scheduler.getRootQueue()).sorted(Comparator.comparing(CSQueue::getQueuePath)).toList();
    JsonObject json = new JsonObject();
    json.add("apps", array(apps, Report::app));
    json.add("queues", array(queues, queue -> queue(queue, labels)));
    json.add("nodes", array(nodes, Report::node));
    return json;
  }

  private static JsonObject app(App app) {
    JsonObject json = new JsonObject();
    json.addProperty("name", app.name());
    json.addProperty("queue", app.queue());
    json.addProperty("state", app.state().name());
    json.addProperty("diagnostics", app.diagnostics());
    json.addProperty("active", app.isActive());
    json.addProperty("containers", app.containers().size());
    json.addProperty("used_mb", megabytes(app.containers(), RMContainer::getAllocatedResource));
    json.addProperty("reserved_mb", megabytes(app.reservations(), RMContainer::getReservedResource));
    json.addProperty("preempted", app.preempted());
    return json;
  }

  private static JsonObject queue(CSQueue queue, Set<String> labels) {
    AbstractLeafQueue leaf = queue instanceof AbstractLeafQueue found ? found : null;
    JsonObject json = new JsonObject();
    json.addProperty("path", queue.getQueuePath());
    json.addProperty("leaf", leaf != null);
    addPartition(json, queue, RMNodeLabelsManager.NO_LABEL);
    json.addProperty("guaranteed_vcores", queue.getEffectiveCapacity(RMNodeLabelsManager.NO_LABEL).getVirtualCores());
    json.addProperty("maximum_vcores", queue.getEffectiveMaxCapacity(RMNodeLabelsManager.NO_LABEL).getVirtualCores());
    json.addProperty("am_limit_mb", leaf == null ? 0 : leaf.getAMResourceLimit().getMemorySize());
    json.addProperty("max_apps", leaf == null ? 0 : leaf.getMaxApplications());
    json.addProperty("max_apps_per_user", leaf == null ? 0 : leaf.getMaxApplicationsPerUser());
    json.addProperty("state", queue.getState().name());

    JsonObject partitions = new JsonObject();
    for (String label : labels) {
      JsonObject partition = new JsonObject();
      addPartition(partition, queue, label);
      partitions.add(label, partition);
    }
    json.add("partitions", partitions);
    return json;
  }

  private static void addPartition(JsonObject json, CSQueue queue, String label) {
    json.addProperty("guaranteed_mb", queue.getEffectiveCapacity(label).getMemorySize());
    json.addProperty("maximum_mb", queue.getEffectiveMaxCapacity(label).getMemorySize());
    json.addProperty("used_mb", queue.getQueueResourceUsage().getUsed(label).getMemorySize());
  }

  private static JsonObject node(FiCaSchedulerNode node) {
    JsonObject json = new JsonObject();
    json.addProperty("name", node.getNodeID().getHost());
    json.addProperty("containers", node.getNumContainers());
    json.addProperty("used_mb", node.getAllocatedResource().getMemorySize());
    return json;
  }

  private static Stream<CSQueue> tree(CSQueue queue) {
    List<CSQueue> children = Objects.requireNonNullElse(queue.getChildQueues(), List.of());
    return Stream.concat(Stream.of(queue), children.stream().flatMap(Report::tree));
  }

  private static long megabytes(Collection<RMContainer> containers, Function<RMContainer, Resource> size) {
    return containers.stream().map(size).mapToLong(Resource::getMemorySize).sum();
  }

  private static <T> JsonArray array(Collection<T> items, Function<T, JsonObject> describe) {
    JsonArray array = new JsonArray();
    items.forEach(item -> array.add(describe.apply(item)));
    return array;
  }
}
