package capstan.oracle;

import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes as Capstan writes them, and durations as Go does. */
final class Units {
  private static final String NUMBER = "(\\d+(?:\\.\\d+)?)";
  private static final Pattern SIZE = Pattern.compile(NUMBER + " ?(?:([kmgtp])i?b?)?");
  private static final Pattern SPAN = Pattern.compile(NUMBER + "(ms|s|m|h)");
  private static final Map<String, Long> MILLISECONDS =
      Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L);

  private Units() {}

  static long megabytes(String text) {
    Matcher size = SIZE.matcher(text.toLowerCase(Locale.ROOT));
    if (!size.matches()) {
      throw new NumberFormatException(text);
    }
    int power = size.group(2) == null ? 0 : "kmgtp".indexOf(size.group(2)) - 1;
    return (long) Math.ceil(Double.parseDouble(size.group(1)) * Math.pow(1024, power));
  }

  static long milliseconds(String text) {
    if (text.equals("0")) {
      return 0;
    }
    long total = 0;
    Matcher span = SPAN.matcher(text);
    do {
      if (!span.lookingAt()) {
        throw new NumberFormatException(text);
      }
      total += Math.round(Double.parseDouble(span.group(1)) * MILLISECONDS.get(span.group(2)));
      span.region(span.end(), text.length());
    } while (span.regionStart() < text.length());
    return total;
  }
}
