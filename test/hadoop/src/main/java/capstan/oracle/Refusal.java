package capstan.oracle;

/** Hadoop said no. That is an answer, unlike a {@link BadScenario} or a crash. */
final class Refusal extends Exception {
  private static final long serialVersionUID = 1;

  Refusal(Throwable cause) {
    super(Messages.of(cause), cause);
    Throwable root = cause;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    if (root instanceof NullPointerException || root instanceof IndexOutOfBoundsException) {
      // Some input does make Hadoop stumble, but so would a part that Manager has left out.
      root.printStackTrace();
    }
  }
}
