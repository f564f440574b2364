<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>capstan</groupId>
    <artifactId>apps</artifactId>
    <version>0</version>
  </parent>
  <artifactId>spark-apps</artifactId>
  <description>Spark, with the shaded Hadoop client that it ships.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-yarn_2.13</artifactId>
      <version>${spark.version}</version>
    </dependency>
    <dependency>
      <!-- As in Spark's distribution. Maven would choose Hadoop's older one, and Spark would log nothing. -->
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
      <version>2.0.17</version>
    </dependency>
  </dependencies>
</project>
