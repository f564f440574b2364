<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- The teams share 80% of the cluster. The rest stays free for small jobs in the default queue. -->
  <property name="yarn.scheduler.capacity.root.queues" value="teams,default"/>
  <property name="yarn.scheduler.capacity.root.teams.capacity" value="80"/>
  <property name="yarn.scheduler.capacity.root.teams.maximum-capacity" value="80"/>
  <property name="yarn.scheduler.capacity.root.default.capacity" value="20"/>

  <property name="yarn.scheduler.capacity.root.teams.queues" value="prod,research"/>
  <property name="yarn.scheduler.capacity.root.teams.prod.capacity" value="75"/>
  <property name="yarn.scheduler.capacity.root.teams.research.capacity" value="25"/>

  <!-- One user may borrow whatever the other team leaves idle. -->
  <property name="yarn.scheduler.capacity.user-limit-factor" value="-1"/>
</configuration>
