package capstan.apps;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Submit NAME QUEUE MASTER [ARG...] submits an application whose master is a class of this package, and prints its id. */
public final class Submit extends Configured implements Tool {
  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Submit(), args));
  }

  @Override
  public int run(String[] args) throws Exception {
    List<String> master = Arrays.asList(args).subList(2, args.length);
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(new YarnConfiguration(getConf()));
      client.start();
      ApplicationSubmissionContext app = client.createApplication().getApplicationSubmissionContext();
      app.setApplicationName(args[0]);
      app.setApplicationTags(Set.of(args[0] + "-tag"));
      app.setApplicationType(master.get(0));
      app.setQueue(args[1]);
      app.setPriority(Priority.newInstance(1));
      app.setMaxAppAttempts(2);
      app.setResource(Master.CONTAINER_SIZE);
      app.setAMContainerSpec(Master.shell(
          "java -Xmx256m capstan.apps." + String.join(" ", master), Map.of("CLASSPATH", System.getenv("CLASSPATH"))));
      System.out.println(client.submitApplication(app));
    }
    return 0;
  }
}
