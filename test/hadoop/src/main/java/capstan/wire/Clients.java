package capstan.wire;

import java.io.IOException;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.security.token.TokenIdentifier;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.Records;

/** Calls through YARN's own proxies, which fail over between two servers as a stock client does. */
final class Clients {
  private Clients() {}

  /** Submits an application whose name has the given length. */
  static String submit(String addresses, String user, String token, int nameLength) throws Exception {
    ApplicationSubmissionContext context = Records.newRecord(ApplicationSubmissionContext.class);
    context.setApplicationName("n".repeat(nameLength));
    return call(ApplicationClientProtocol.class, addresses, user, token, proxy -> {
      proxy.submitApplication(SubmitApplicationRequest.newInstance(context));
      return "submitted";
    });
  }

  /** Sends as many asks, each for a host with a long name, and returns the reply's count of nodes. */
  static String allocate(String addresses, String token, int count) throws Exception {
    List<ResourceRequest> asks = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      String host = "worker-" + i + ".rack-17.analytics.north-east.datacenter.example.com";
      asks.add(ResourceRequest.newInstance(Priority.newInstance(1), host, Resource.newInstance(8192, 4), 1));
    }
    AllocateRequest request = AllocateRequest.newInstance(0, 0, asks, List.of(), null);
    return call(ApplicationMasterProtocol.class, addresses, "master", token,
        proxy -> String.valueOf(proxy.allocate(request).getNumClusterNodes()));
  }

  private interface Work<T> {
    String with(T proxy) throws Exception;
  }

  private static <T> String call(Class<T> protocol, String addresses, String name, String token, Work<T> work)
      throws IOException, InterruptedException {
    UserGroupInformation user = UserGroupInformation.createRemoteUser(name);
    if (!token.isEmpty()) {
      Token<TokenIdentifier> held = new Token<>();
      held.decodeFromUrlString(token);
      user.addToken(held);
    }
    return user.doAs((PrivilegedExceptionAction<String>) () -> {
      T proxy = ClientRMProxy.createRMProxy(pointedAt(addresses.split(",")), protocol);
      try {
        return work.with(proxy);
      } finally {
        RPC.stopProxy(proxy);
      }
    });
  }

  private static YarnConfiguration pointedAt(String[] addresses) {
    YarnConfiguration conf = new YarnConfiguration();
    conf.setBoolean(YarnConfiguration.RM_HA_ENABLED, true);
    conf.set(YarnConfiguration.RM_HA_IDS, "rm0,rm1");
    // A failure of the test should not take the default quarter of an hour.
    conf.setInt(YarnConfiguration.CLIENT_FAILOVER_MAX_ATTEMPTS, 1);
    for (int i = 0; i < 2; i++) {
      conf.set(YarnConfiguration.RM_ADDRESS + ".rm" + i, addresses[i]);
      conf.set(YarnConfiguration.RM_SCHEDULER_ADDRESS + ".rm" + i, addresses[i]);
    }
    return conf;
  }
}
