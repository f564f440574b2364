package capstan.jobs;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/**
 * SumOfSquares FOLDER TASKS... has a round for each count of tasks, which adds up the squares from 1 to 100,000 times
 * that count through a shuffle, and prints the sum.
 *
 * <p>Files in the folder set its pace. Round R starts once begin-R exists. Each task then makes R-CONTAINER_ID,
 * and keeps its executor busy until end-R exists.
 */
public final class SumOfSquares {
  private static final long NUMBERS_PER_TASK = 100_000;

  public static void main(String[] args) throws Exception {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("squares"))) {
      for (int round = 1; round < args.length; round++) {
        awaitFile(args[0], "begin-" + round);
        System.out.printf("round %d: %d%n", round, sum(spark, args[0], round, Integer.parseInt(args[round])));
      }
    }
  }

  private static long sum(JavaSparkContext spark, String folder, int round, int tasks) {
    return spark.parallelize(IntStream.range(0, tasks).boxed().toList(), tasks)
        .flatMap(task -> {
          Files.createFile(Path.of(folder, round + "-" + System.getenv("CONTAINER_ID")));
          awaitFile(folder, "end-" + round);
          return LongStream.rangeClosed(task * NUMBERS_PER_TASK + 1, (task + 1) * NUMBERS_PER_TASK).iterator();
        })
        .mapToPair(number -> new Tuple2<>(number % 10, number * number))
        .reduceByKey(Long::sum)
        .values()
        .reduce(Long::sum);
  }

  private static void awaitFile(String folder, String name) throws InterruptedException {
    while (!Files.exists(Path.of(folder, name))) {
      Thread.sleep(50);
    }
  }
}
