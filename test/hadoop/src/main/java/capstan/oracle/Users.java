package capstan.oracle;

import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.security.GroupMappingServiceProvider;
import org.apache.hadoop.security.Groups;
import org.apache.hadoop.security.UserGroupInformation;

/** Tells Hadoop a caller's groups, which it would otherwise ask of the operating system. */
public final class Users implements GroupMappingServiceProvider {
  private static List<String> groupsOfCaller = List.of();

  /** Must run before anything else of Hadoop's asks who is calling. */
  static void install() {
    Configuration conf = new Configuration(false);
    conf.setClass(CommonConfigurationKeysPublic.HADOOP_SECURITY_GROUP_MAPPING, Users.class,
        GroupMappingServiceProvider.class);
    Groups.getUserToGroupsMappingServiceWithLoadedConfiguration(conf);
    UserGroupInformation.setConfiguration(conf);
    UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser("yarn"));
  }

  static UserGroupInformation caller(String user, List<String> groups) {
    groupsOfCaller = groups;
    Groups.getUserToGroupsMappingService().refresh();
    return UserGroupInformation.createRemoteUser(user);
  }

  @Override
  public List<String> getGroups(String user) {
    return groupsOfCaller;
  }

  @Override
  public void cacheGroupsRefresh() {
    // Nothing is cached here.
  }

  @Override
  public void cacheGroupsAdd(List<String> groups) {
    // Nothing is cached here.
  }
}
