package stock

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// YarnMain returns the class that the `yarn` script runs for a command line, and the arguments that it passes.
func YarnMain(args ...string) (class string, passed []string) {
	const tools = "org.apache.hadoop.yarn.client.cli."
	if class, found := map[string]string{
		"cluster": "ClusterCLI", "logs": "LogsCLI", "node": "NodeCLI", "queue": "QueueCLI", "rmadmin": "RMAdminCLI",
	}[args[0]]; found {
		return tools + class, args[1:]
	}
	// This class serves application, applicationattempt and container, and is told which.
	return tools + "ApplicationCLI", args
}

// Yarn starts what `yarn ARGS` would.
func (c *Cluster) Yarn(args ...string) *Process {
	c.t.Helper()
	return c.start("yarn "+args[0], c.java(YarnMain(args...)))
}

// Java starts a class on HadoopClassPath. Its CLASSPATH variable will do for containers too.
func (c *Cluster) Java(class string, args ...string) *Process {
	c.t.Helper()
	return c.start(class, c.java(class, args))
}

func (c *Cluster) java(class string, args []string) *exec.Cmd {
	cmd := exec.Command("java", append([]string{"-Xmx512m", "--add-opens=java.base/java.lang=ALL-UNNAMED", class}, args...)...)
	cmd.Env = []string{"CLASSPATH=" + c.ConfDir + ":" + HadoopClassPath}
	return cmd
}

// SparkSubmit starts what `spark-submit --master yarn ARGS` would. Like that script, it has Spark's launcher write the command.
func (c *Cluster) SparkSubmit(args ...string) *Process {
	c.t.Helper()
	jars := filepath.Join(sparkHome, "jars", "*")
	environment := []string{"SPARK_HOME=" + sparkHome, "SPARK_SCALA_VERSION=2.13"}
	launcher := exec.Command("java", slices.Concat([]string{
		"-cp", jars, "org.apache.spark.launcher.Main", "org.apache.spark.deploy.SparkSubmit", "--master", "yarn",
		// Spark is installed on the nodes, which saves packing 200 MB for each job.
		"--conf", "spark.yarn.jars=local:" + jars,
		"--conf", "spark.yarn.stagingDir=file://" + c.Dir,
	}, args)...)
	launcher.Env = environment
	// The words end in NUL, and follow a line that has only a NUL.
	command := strings.Split(strings.Trim(c.start("spark launcher", launcher).OK(), "\x00\n"), "\x00")
	submit := exec.Command(command[0], command[1:]...)
	submit.Env = environment
	return c.start("spark-submit", submit)
}
