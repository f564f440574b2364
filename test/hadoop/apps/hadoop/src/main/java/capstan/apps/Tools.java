package capstan.apps;

import com.google.gson.Gson;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.Map;
import java.util.Scanner;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.cli.ApplicationCLI;
import org.apache.hadoop.yarn.client.cli.YarnCLI;
import org.slf4j.LoggerFactory;

/**
 * Runs Hadoop's command-line tools as their main methods do, but many in one JVM, whose start takes seconds.
 * Each line of input is a Call in JSON, and gets a line with the exit status and what was printed.
 */
public final class Tools {
  private static final class Call {
    String tool;
    String[] args;
  }

  public static void main(String[] ignored) {
    // The log must take hold of the real stderr before that is replaced.
    LoggerFactory.getLogger(Tools.class).info("ready");
    PrintStream replies = System.out;
    Gson json = new Gson();
    for (Scanner calls = new Scanner(System.in); calls.hasNextLine(); ) {
      ByteArrayOutputStream printed = new ByteArrayOutputStream();
      System.setOut(new PrintStream(printed, true));
      System.setErr(System.out);
      int status = 1;
      try {
        status = run(json.fromJson(calls.nextLine(), Call.class));
      } catch (Exception uncaught) {
        uncaught.printStackTrace();
      }
      replies.println(json.toJson(Map.of("status", status, "printed", printed.toString())));
    }
  }

  private static int run(Call call) throws Exception {
    Tool tool = Class.forName(call.tool).asSubclass(Tool.class).getConstructor().newInstance();
    if (!(tool instanceof YarnCLI cli)) {
      return ToolRunner.run(tool, call.args);
    }
    cli.setSysOutPrintStream(System.out);
    cli.setSysErrPrintStream(System.err);
    try {
      return ToolRunner.run(cli, cli instanceof ApplicationCLI ? ApplicationCLI.preProcessArgs(call.args) : call.args);
    } finally {
      cli.stop();
    }
  }
}
