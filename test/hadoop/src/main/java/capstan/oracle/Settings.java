package capstan.oracle;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.StringUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;

/** The properties of a scenario, and the Hadoop configuration that they become. */
record Settings(Map<String, String> properties) {
  private static final String UNLIMITED = Integer.toString(1 << 30);

  /** Where a scenario's defaults are not Hadoop's. */
  private static final Map<String, String> DEFAULTS = Map.of(
      YarnConfiguration.RM_SCHEDULER_MAXIMUM_ALLOCATION_MB, UNLIMITED,
      YarnConfiguration.RM_SCHEDULER_MAXIMUM_ALLOCATION_VCORES, UNLIMITED,
      YarnConfiguration.YARN_ACL_ENABLE, "true");

  /** What keeps threads, real time and the network out, whatever the scenario says. */
  private static final Map<String, String> FORCED = Map.of(
      CapacitySchedulerConfiguration.SCHEDULE_ASYNCHRONOUSLY_ENABLE, "false",
      CapacitySchedulerConfiguration.MULTI_NODE_PLACEMENT_ENABLED, "false",
      // Monitors runs the policies instead.
      YarnConfiguration.RM_SCHEDULER_MONITOR_POLICIES, "",
      // Until this wait is over, the largest node does not limit the size of a container.
      YarnConfiguration.RM_WORK_PRESERVING_RECOVERY_SCHEDULING_WAIT_MS, Long.toString(Long.MIN_VALUE),
      YarnConfiguration.SCHEDULER_CONFIGURATION_STORE_CLASS, YarnConfiguration.FILE_CONFIGURATION_STORE,
      YarnConfiguration.RM_PLACEMENT_CONSTRAINTS_HANDLER, YarnConfiguration.DISABLED_RM_PLACEMENT_CONSTRAINTS_HANDLER,
      YarnConfiguration.TIMELINE_SERVICE_ENABLED, "false",
      // Tracking links would otherwise hold this machine's name.
      YarnConfiguration.PROXY_ADDRESS, "127.0.0.1:8088",
      YarnConfiguration.RM_WEBAPP_ADDRESS, "127.0.0.1:8088");

  /** Parsed once, since parsing Hadoop's defaults takes longer than most scenarios. */
  private static final class Hadoop {
    static final YarnConfiguration DEFAULTS = new YarnConfiguration();
  }

  static Settings of(Scenario scenario) {
    Map<String, String> properties = new LinkedHashMap<>(scenario.properties());
    if (scenario.usesLabels()) {
      properties.put(YarnConfiguration.NODE_LABELS_ENABLED, "true");
    }
    Set<String> types = resourceTypes(scenario);
    if (!types.isEmpty()) {
      properties.put(YarnConfiguration.RESOURCE_TYPES, String.join(",", types));
    }
    return new Settings(properties);
  }

  static Set<String> resourceTypes(Scenario scenario) {
    Set<String> types = new TreeSet<>(
        StringUtils.getTrimmedStringCollection(scenario.properties().get(YarnConfiguration.RESOURCE_TYPES)));
    scenario.namedResources().forEach(types::add);
    return types;
  }

  /** Reads a file with Hadoop's reader, leaving variables to be expanded when they are used. */
  static Map<String, String> readXml(Path file) throws Refusal {
    if (!Files.isRegularFile(file)) {
      throw new BadScenario("%s is not a file", file);
    }
    Map<String, String> properties = new TreeMap<>();
    try {
      Configuration parsed = new Configuration(false);
      parsed.addResource(file.toUri().toURL());
      parsed.forEach(entry -> properties.put(entry.getKey(), entry.getValue()));
    } catch (IOException | RuntimeException e) {
      throw new Refusal(e);
    }
    return properties;
  }

  static Map<String, String> overlay(Map<String, String> base, Map<String, String> changes) {
    Map<String, String> merged = new LinkedHashMap<>(base);
    merged.putAll(changes);
    merged.values().removeIf(Objects::isNull);
    return merged;
  }

  Settings with(Map<String, String> changes) {
    return new Settings(overlay(properties, changes));
  }

  YarnConfiguration toHadoop() {
    YarnConfiguration conf = asWritten();
    FORCED.forEach(conf::set);
    return conf;
  }

  /** The class names of the scheduling monitors that Hadoop would run. */
  Collection<String> monitorPolicies() {
    YarnConfiguration conf = asWritten();
    boolean enabled = conf.getBoolean(
        YarnConfiguration.RM_SCHEDULER_ENABLE_MONITORS, YarnConfiguration.DEFAULT_RM_SCHEDULER_ENABLE_MONITORS);
    return enabled ? conf.getTrimmedStringCollection(YarnConfiguration.RM_SCHEDULER_MONITOR_POLICIES) : List.of();
  }

  private YarnConfiguration asWritten() {
    YarnConfiguration conf = new YarnConfiguration(Hadoop.DEFAULTS);
    DEFAULTS.forEach(conf::set);
    properties.forEach(conf::set);
    return conf;
  }
}
