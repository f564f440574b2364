package capstan.apps;

/** Holder [HOST...] is a master that keeps a container on each host until it is killed. */
public final class Holder {
  public static void main(String[] hosts) throws Exception {
    Master master = new Master();
    for (String host : hosts) {
      master.run(1, Master.onlyOn(host), "echo holding; " + Master.IDLE);
    }
    master.await(() -> false);
  }
}
