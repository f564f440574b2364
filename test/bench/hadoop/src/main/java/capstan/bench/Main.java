package capstan.bench;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Reads a plan from stdin, runs it on Hadoop's CapacityScheduler, and prints the result. */
public final class Main {
  private static final double FILL_SECONDS = 90;
  /** The warm-up lasts at most this many times as long as the plan says. */
  private static final int MOST_WARM_UPS = 6;
  /** The share of the time that the compiler of a warm JVM still works. */
  private static final double IDLE_COMPILER = 0.05;
  /** Its time is booked only when a method is done, which can take seconds. */
  private static final double COMPILER_WATCH_SECONDS = 4;
  /** Heartbeats wait while the masters are this far behind, or they would fill the cluster whatever the window. */
  private static final int MOST_UNFETCHED = 256;
  private static final long PAUSE_NANOS = 200_000;

  private final Plan plan;
  private final Masters masters;

  private Main(Plan plan) throws IOException {
    this.plan = plan;
    masters = new Masters(plan);
  }

  public static void main(String[] args) throws IOException {
    // A run that has lost one of the scheduler's threads must not give a figure.
    Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    Gson json = new GsonBuilder().setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES).create();
    Plan plan = json.fromJson(new InputStreamReader(System.in, StandardCharsets.UTF_8), Plan.class);
    System.out.println(json.toJson(new Main(plan).measure()));
    System.exit(0);
  }

  private Plan.Result measure() {
    Books books = masters.books;
    masters.cluster.scheduler.start();
    if (!masters.cluster.asynchronous) {
      new Thread(this::sendHeartbeats, "heartbeats").start();
    }
    drive(FILL_SECONDS, books::filled);
    boolean filled = books.filled();
    if (filled) {
      warmUp();
    } else {
      System.err.printf("hadoop has not filled the windows of %s in %.0f s, so grants alone are counted%n", plan.name(), FILL_SECONDS);
    }
    long grantedBefore = books.granted;
    long releasedBefore = books.released;
    double seconds = drive(plan.seconds(), () -> false);
    long granted = books.granted - grantedBefore;
    long allocations = filled ? Math.min(granted, books.released - releasedBefore) : granted;
    long[] heldByApp = books.heldByApp();
    masters.quiesce();
    return new Plan.Result(allocations, seconds, books.granted - books.released, masters.cluster.countContainers(), books.overCommits, heldByApp);
  }

  /** On two cores the JIT compiler is often still busy, and the rate still rising, when the plan's warm-up is over. */
  private void warmUp() {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    double left = plan.warmUpSeconds() * MOST_WARM_UPS - drive(plan.warmUpSeconds(), () -> false);
    while (left > 0) {
      long millisBefore = compiler.getTotalCompilationTime();
      double seconds = drive(Math.min(left, COMPILER_WATCH_SECONDS), () -> false);
      if ((compiler.getTotalCompilationTime() - millisBefore) / 1e3 < seconds * IDLE_COMPILER) {
        return;
      }
      left -= seconds;
    }
    System.err.printf("hadoop is not yet warm on %s, so its figure is too low%n", plan.name());
  }

  /** Returns how many seconds it took. */
  private double drive(double seconds, BooleanSupplier done) {
    long start = System.nanoTime();
    while (System.nanoTime() - start < seconds * 1e9 && !done.getAsBoolean()) {
      if (!masters.callNext()) {
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
    return (System.nanoTime() - start) / 1e9;
  }

  private void sendHeartbeats() {
    while (true) {
      if (masters.unfetched() < MOST_UNFETCHED) {
        masters.cluster.heartbeat();
      } else {
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
  }
}
