package capstan.oracle;

import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.NullRMStateStore;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.RMStateStoreEvent;

/** Stores nothing, and says so without the thread that Hadoop's stores have. */
final class InlineStateStore extends NullRMStateStore {
  InlineStateStore(Dispatcher dispatcher) {
    setRMDispatcher(dispatcher);
  }

  @Override
  protected EventHandler<RMStateStoreEvent> getRMStateStoreEventHandler() {
    return this::handleStoreEvent;
  }
}
