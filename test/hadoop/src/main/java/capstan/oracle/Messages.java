package capstan.oracle;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;

/** Turns Hadoop's words into text that is the same on every run. */
final class Messages {
  private static final Pattern CLASS_NAME = Pattern.compile("\\b(?:\\w+\\.)+\\w*Exception: ");
  private static final Pattern STACK_FRAME = Pattern.compile("\\n\\t(?:at |\\.\\.\\. ).*");
  private static final Pattern TIME = Pattern.compile("\\[[^\\]]*\\d\\d:\\d\\d:\\d\\d[^\\]]*\\] ?");

  private Messages() {}

  /** Joins the messages of a chain of causes, leaving out those that only repeat another. */
  static String of(Throwable thrown) {
    List<String> parts = new ArrayList<>();
    for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
      String part = clean(Objects.requireNonNullElse(cause.getMessage(), cause.toString()));
      if (parts.stream().noneMatch(earlier -> earlier.contains(part))) {
        parts.add(part);
      }
    }
    return String.join(": ", parts);
  }

  static String clean(String text) {
    for (Pattern noise : List.of(STACK_FRAME, CLASS_NAME, TIME)) {
      text = noise.matcher(text).replaceAll("");
    }
    return text.strip();
  }
}
