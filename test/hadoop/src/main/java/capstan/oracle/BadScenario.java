package capstan.oracle;

/** A file that cannot be put to Hadoop at all. */
final class BadScenario extends RuntimeException {
  private static final long serialVersionUID = 1;

  BadScenario(String format, Object... arguments) {
    super(format.formatted(arguments));
  }
}
