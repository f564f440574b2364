package capstan.oracle;

import capstan.oracle.Scenario.AddNodes;
import capstan.oracle.Scenario.Advance;
import capstan.oracle.Scenario.AskMore;
import capstan.oracle.Scenario.Configure;
import capstan.oracle.Scenario.Expect;
import capstan.oracle.Scenario.Finish;
import capstan.oracle.Scenario.Kill;
import capstan.oracle.Scenario.Move;
import capstan.oracle.Scenario.Relabel;
import capstan.oracle.Scenario.RemoveNode;
import capstan.oracle.Scenario.SetPriority;
import capstan.oracle.Scenario.Step;
import capstan.oracle.Scenario.Submit;
import com.google.gson.JsonObject;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEvent;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;

/** Plays a scenario's steps. {@link #second} is the model of time that Capstan's simulator shares. */
final class Simulation implements AutoCloseable {
  // Ids are hashed, so they must not hold the real time.
  private static final long CLUSTER_TIMESTAMP = 1;

  private final Scenario scenario;
  private final Manager manager;
  private final Nodes nodes;
  private final Map<String, App> appsByName = new LinkedHashMap<>();
  private final Map<ApplicationId, App> appsById = new HashMap<>();
  private long elapsed;

  Simulation(Scenario scenario) throws Refusal {
    this.scenario = scenario;
    manager = Manager.create(Settings.of(scenario), scenario.clusterLabels());
    manager.dispatcher.on(AMLauncherEventType.class, this::launchMaster);
    nodes = new Nodes(manager, scenario.allNodes());
    try {
      scenario.nodes().forEach(nodes::add);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  void run(Consumer<JsonObject> checkpoints, Consumer<Integer> refusedSteps) {
    for (int index = 0; index < scenario.steps().size(); index++) {
      try {
        play(scenario.steps().get(index), checkpoints);
      } catch (Refusal e) {
        refusedSteps.accept(index);
      }
    }
    checkpoints.accept(result());
  }

  JsonObject result() {
    return Report.of(appsByName.values(), manager.scheduler, scenario.clusterLabels().keySet(), nodes.inOrder());
  }

  @Override
  public void close() {
    manager.close();
  }

  private void play(Step step, Consumer<JsonObject> checkpoints) throws Refusal {
    if (step instanceof Submit submit) {
      submit(submit);
    } else if (step instanceof AskMore more) {
      app(more.app()).ask(more.asks());
    } else if (step instanceof Finish finish) {
      app(finish.app()).finish();
    } else if (step instanceof Kill kill) {
      app(kill.app()).kill();
    } else if (step instanceof Move move) {
      app(move.app()).move(move.queue());
    } else if (step instanceof SetPriority change) {
      app(change.app()).setPriority(change.priority());
    } else if (step instanceof AddNodes add) {
      add.nodes().forEach(nodes::add);
    } else if (step instanceof RemoveNode remove) {
      nodes.remove(remove.node());
    } else if (step instanceof Relabel relabel) {
      nodes.relabel(relabel.node(), relabel.label());
    } else if (step instanceof Configure configure) {
      manager.refresh(configure.properties());
    } else if (step instanceof Advance advance) {
      advance(advance.duration());
    } else if (step instanceof Expect) {
      checkpoints.accept(result());
    }
  }

  private void advance(long duration) {
    elapsed += duration;
    while (manager.clock.getTime() + VirtualClock.SECOND <= elapsed) {
      second();
    }
  }

  private void second() {
    manager.clock.tick();
    nodes.finishDue();
    manager.lifetimes.expireDue();
    manager.dispatcher.drain();
    nodes.heartbeat();
    appsByName.values().forEach(App::allocate);
    manager.monitors.runDue();
  }

  private void submit(Submit submit) {
    ApplicationId id = ApplicationId.newInstance(CLUSTER_TIMESTAMP, appsById.size() + 1);
    App app = new App(manager, nodes, id, submit);
    if (appsByName.putIfAbsent(submit.app(), app) != null) {
      throw new BadScenario("there is an app %s already", submit.app());
    }
    appsById.put(id, app);
    app.submit();
  }

  private void launchMaster(AMLauncherEvent event) {
    // The other event asks to stop a master's process, and there is none.
    if (event.getType() == AMLauncherEventType.LAUNCH) {
      RMAppAttempt attempt = event.getAppAttempt();
      nodes.launch(attempt.getMasterContainer(), null);
      attempt.handle(new RMAppAttemptEvent(attempt.getAppAttemptId(), RMAppAttemptEventType.LAUNCHED));
      appsById.get(attempt.getAppAttemptId().getApplicationId()).startMaster(attempt);
    }
  }

  private App app(String name) {
    App app = appsByName.get(name);
    if (app == null) {
      throw new BadScenario("there is no app %s", name);
    }
    return app;
  }
}
