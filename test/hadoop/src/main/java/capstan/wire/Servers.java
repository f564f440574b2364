package capstan.wire;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.ipc.Server;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ContainerManagementProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.StartContainersResponse;
import org.apache.hadoop.yarn.api.protocolrecords.StopContainersRequest;
import org.apache.hadoop.yarn.api.protocolrecords.StopContainersResponse;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.server.security.BaseNMTokenSecretManager;
import org.apache.hadoop.yarn.server.security.MasterKeyData;

/** Hadoop's IPC server, set up as a NodeManager sets up its own. */
final class Servers {
  private Servers() {}

  /** Returns the address of a new server, which demands an NM token unless the key is empty. */
  static String start(byte[] key) {
    Configuration conf = new YarnConfiguration();
    if (key.length > 0) {
      conf.set(CommonConfigurationKeysPublic.HADOOP_SECURITY_AUTHENTICATION, "TOKEN");
    }
    Object service = Proxy.newProxyInstance(
        Servers.class.getClassLoader(), new Class<?>[] {ContainerManagementProtocol.class}, Servers::answer);
    Server server = YarnRPC.create(conf).getServer(ContainerManagementProtocol.class, service,
        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), conf, key.length > 0 ? new Keys(key) : null, 2);
    server.start();
    return server.getListenerAddress().getAddress().getHostAddress() + ":" + server.getPort();
  }

  /** A start returns the caller's name, and a stop the containers that it was given. */
  private static Object answer(Object proxy, Method method, Object[] args) throws Exception {
    String user = UserGroupInformation.getCurrentUser().getUserName();
    return switch (method.getName()) {
      case "startContainers" -> StartContainersResponse.newInstance(
          Map.of("user", ByteBuffer.wrap(user.getBytes(StandardCharsets.UTF_8))), List.of(), Map.of());
      case "stopContainers" -> StopContainersResponse.newInstance(
          ((StopContainersRequest) args[0]).getContainerIds(), Map.of());
      default -> throw new UnsupportedOperationException(method.getName());
    };
  }

  private static final class Keys extends BaseNMTokenSecretManager {
    Keys(byte[] key) {
      currentMasterKey = new MasterKeyData(1, createSecretKey(key));
    }
  }
}
