package capstan.bench;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.hadoop.yarn.api.records.ContainerId;

/** The driver's own record of what it holds, by the rules of Books in test/bench/plan. For one thread. */
final class Books {
  record Held(ContainerId id, int node, int app) {}

  private static final class Window {
    final Deque<Held> oldestFirst = new ArrayDeque<>();
    long roomMb;
    boolean filled;
  }

  private static final class Room {
    Window window;
    long memoryMb;
    long vcores;
    long gpus;
  }

  long granted;
  long released;
  long overCommits;

  private final Plan plan;
  private final Map<String, Window> windows = new HashMap<>();
  private final Room[] rooms;

  Books(Plan plan) {
    this.plan = plan;
    plan.windowMb().forEach((label, mb) -> windows.computeIfAbsent(label, unused -> new Window()).roomMb = mb);
    rooms = plan.nodes().stream().map(this::emptyRoom).toArray(Room[]::new);
  }

  /** Takes in a container, and hands over those that it pushes out of the window. */
  void grant(Held container, Consumer<Held> release) {
    Room room = charge(container, -1);
    Window window = room.window;
    if (room.memoryMb < 0 || room.vcores < 0 || room.gpus < 0 || windows.get(plan.apps().get(container.app()).label()) != window) {
      overCommits++;
    }
    granted++;
    window.oldestFirst.add(container);
    for (; window.roomMb < 0; released++) {
      Held oldest = window.oldestFirst.remove();
      window.filled = true;
      charge(oldest, 1);
      release.accept(oldest);
    }
  }

  boolean filled() {
    return windows.values().stream().allMatch(window -> window.filled);
  }

  long[] heldByApp() {
    long[] counts = new long[plan.apps().size()];
    windows.values().forEach(window -> window.oldestFirst.forEach(container -> counts[container.app()]++));
    return counts;
  }

  private Room emptyRoom(Plan.Node node) {
    Room room = new Room();
    room.window = windows.get(node.label());
    room.memoryMb = node.memoryMb();
    room.vcores = node.vcores();
    room.gpus = node.gpus();
    return room;
  }

  private Room charge(Held container, int sign) {
    Plan.App size = plan.apps().get(container.app());
    Room room = rooms[container.node()];
    room.memoryMb += sign * size.memoryMb();
    room.vcores += sign * size.vcores();
    room.gpus += sign * size.gpus();
    room.window.roomMb += sign * size.memoryMb();
    return room;
  }
}
