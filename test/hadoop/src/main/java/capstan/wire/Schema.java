package capstan.wire;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.thirdparty.protobuf.DescriptorProtos.FileDescriptorSet;
import org.apache.hadoop.thirdparty.protobuf.Descriptors.FileDescriptor;

/** The protobuf descriptors inside Hadoop's jars. */
final class Schema {
  private static final List<FileDescriptor> ROOTS =
      List.of(
          org.apache.hadoop.ipc.protobuf.RpcHeaderProtos.getDescriptor(),
          org.apache.hadoop.ipc.protobuf.IpcConnectionContextProtos.getDescriptor(),
          org.apache.hadoop.ipc.protobuf.ProtobufRpcEngine2Protos.getDescriptor(),
          org.apache.hadoop.ha.proto.HAServiceProtocolProtos.getDescriptor(),
          org.apache.hadoop.yarn.proto.YarnSecurityTokenProtos.getDescriptor(),
          org.apache.hadoop.yarn.proto.ApplicationClientProtocol.getDescriptor(),
          org.apache.hadoop.yarn.proto.ApplicationMasterProtocol.getDescriptor(),
          org.apache.hadoop.yarn.proto.ContainerManagementProtocol.getDescriptor(),
          org.apache.hadoop.yarn.proto.ResourceManagerAdministrationProtocol.getDescriptor(),
          org.apache.hadoop.yarn.proto.ResourceTracker.getDescriptor());

  private Schema() {}

  /** Returns an encoded FileDescriptorSet. */
  static byte[] descriptors() {
    Set<FileDescriptor> files = new LinkedHashSet<>();
    ROOTS.forEach(root -> addWithImports(root, files));
    FileDescriptorSet.Builder set = FileDescriptorSet.newBuilder();
    files.forEach(file -> set.addFile(file.toProto()));
    return set.build().toByteArray();
  }

  private static void addWithImports(FileDescriptor file, Set<FileDescriptor> files) {
    file.getDependencies().forEach(imported -> addWithImports(imported, files));
    files.add(file);
  }
}
