package capstan.oracle;

import org.apache.hadoop.yarn.util.Clock;

/** Milliseconds since the scenario began. */
final class VirtualClock implements Clock {
  static final long SECOND = 1000;

  private long now;

  @Override
  public long getTime() {
    return now;
  }

  void tick() {
    now += SECOND;
  }
}
