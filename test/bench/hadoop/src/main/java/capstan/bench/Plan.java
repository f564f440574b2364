package capstan.bench;

import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;

/** A workload, as the Go package test/bench/plan defines it. */
record Plan(String name, Map<String, String> properties, List<Node> nodes, List<App> apps,
    Map<String, Long> windowMb, double warmUpSeconds, double seconds) {

  interface Sized {
    long memoryMb();

    int vcores();

    long gpus();

    default Resource resource() {
      Resource resource = Resource.newInstance(memoryMb(), vcores());
      if (gpus() > 0) {
        resource.setResourceValue(ResourceInformation.GPU_URI, gpus());
      }
      return resource;
    }
  }

  record Node(long memoryMb, int vcores, long gpus, String label) implements Sized {}

  record App(long memoryMb, int vcores, long gpus, String label, String queue, String user) implements Sized {}

  record Result(long allocations, double seconds, long held, long counted, long overCommits, long[] heldByApp) {}
}
