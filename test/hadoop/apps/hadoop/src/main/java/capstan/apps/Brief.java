package capstan.apps;

/** Brief HISTORY-URL is a master that succeeds at once. */
public final class Brief {
  public static void main(String[] args) throws Exception {
    new Master().succeed("done", args[0]);
  }
}
