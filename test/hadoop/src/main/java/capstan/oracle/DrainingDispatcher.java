package capstan.oracle;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;

/**
 * Delivers events in order, on the caller's thread, when told to. Delivering at once would
 * re-enter state machines that are in the middle of a transition.
 */
@SuppressWarnings({"rawtypes", "unchecked"}) // Hadoop's interface has raw types.
final class DrainingDispatcher implements Dispatcher {
  private final Map<Class<?>, EventHandler> handlers = new HashMap<>();
  private final Deque<Event> waiting = new ArrayDeque<>();

  @Override
  public EventHandler<Event> getEventHandler() {
    return waiting::add;
  }

  @Override
  public void register(Class<? extends Enum> eventType, EventHandler handler) {
    handlers.put(eventType, handler);
  }

  <T extends Enum<T>, E extends Event<T>> void on(Class<T> eventType, EventHandler<E> handler) {
    register(eventType, handler);
  }

  void ignore(Class<? extends Enum> eventType) {
    register(eventType, event -> {});
  }

  /** Delivers an event and everything that follows from it. */
  void deliver(Event<?> event) {
    waiting.add(event);
    drain();
  }

  void drain() {
    for (Event event = waiting.poll(); event != null; event = waiting.poll()) {
      EventHandler handler = handlers.get(event.getType().getDeclaringClass());
      if (handler == null) {
        throw new IllegalStateException("nothing handles " + event);
      }
      handler.handle(event);
    }
  }
}
