package capstan.oracle;

import capstan.oracle.Scenario.Ask;
import capstan.oracle.Scenario.Size;
import capstan.oracle.Scenario.Submit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptImpl;
import org.apache.hadoop.yarn.util.Records;

/** Turns a scenario's sizes, asks and submissions into Hadoop's records. */
final class Requests {
  private Requests() {}

  static Resource resource(Size size) {
    Resource resource = Resource.newInstance(size.memoryMb(), size.vcores());
    size.named().forEach(resource::setResourceValue);
    return resource;
  }

  /** The rows that AMRMClient would send: hosts, racks and "*", each with the whole count. */
  static List<ResourceRequest> rows(Ask ask, long requestId, UnaryOperator<String> rackOf) {
    Map<String, Boolean> relaxed = new LinkedHashMap<>();
    ask.hosts().forEach(host -> relaxed.put(host, true));
    ask.racks().forEach(rack -> relaxed.put(rack, true));
    ask.hosts().forEach(host -> relaxed.putIfAbsent(rackOf.apply(host), ask.relaxLocality()));
    relaxed.put(ResourceRequest.ANY, ask.relaxLocality());

    List<ResourceRequest> rows = new ArrayList<>();
    relaxed.forEach((place, relax) -> rows.add(ResourceRequest.newBuilder()
        .allocationRequestId(requestId)
        .priority(Priority.newInstance(ask.priority()))
        .resourceName(place)
        .capability(resource(ask.size()))
        .numContainers(ask.count())
        .relaxLocality(relax)
        .nodeLabelExpression(place.equals(ResourceRequest.ANY) ? ask.label() : null)
        .build()));
    return rows;
  }

  static ApplicationSubmissionContext submission(ApplicationId id, Submit submit) {
    ApplicationSubmissionContext submission = Records.newRecord(ApplicationSubmissionContext.class);
    submission.setApplicationId(id);
    submission.setApplicationName(submit.name());
    submission.setQueue(submit.queue());
    submission.setMaxAppAttempts(submit.attempts());
    submission.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    submission.setUnmanagedAM(submit.master() == null);
    if (submit.master() != null) {
      submission.setAMContainerResourceRequests(masterRows(resource(submit.master().size()), submit.master().label()));
    }
    if (submit.priority() != null) {
      submission.setPriority(Priority.newInstance(submit.priority()));
    }
    if (submit.lifetime() != null && submit.lifetime() > 0) {
      long seconds = (submit.lifetime() + VirtualClock.SECOND - 1) / VirtualClock.SECOND;
      submission.setApplicationTimeouts(Map.of(ApplicationTimeoutType.LIFETIME, seconds));
    }
    return submission;
  }

  static List<ResourceRequest> masterRows(Resource size, String label) {
    return new ArrayList<>(List.of(
        ResourceRequest.newInstance(RMAppAttemptImpl.AM_CONTAINER_PRIORITY, ResourceRequest.ANY, size, 1, true, label)));
  }
}
