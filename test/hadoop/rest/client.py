"""Drives a cluster of two idle NodeManagers with yarn-api-client, which finds it through HADOOP_CONF_DIR."""

import time

from yarn_api_client import ResourceManager
from yarn_api_client.auth import SimpleAuth
from yarn_api_client.errors import APIError


def expect(got, want):
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def eventually(read, want):
    for _ in range(3000):
        if read() == want:
            return
        time.sleep(0.1)
    expect(read(), want)


def refused(call, status):
    try:
        call()
    except APIError as error:
        expect(f"status: {status}" in str(error), True)
    else:
        raise AssertionError(f"not refused with {status}")


rm = ResourceManager(auth=SimpleAuth("alice"))
expect(rm.cluster_information().data["clusterInfo"]["state"], "STARTED")
nodes = rm.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]
expect([rm.cluster_node(node["id"]).data["node"]["availMemoryMB"] for node in nodes], [4096, 4096])

app = rm.cluster_new_application().data["application-id"]
rm.cluster_submit_application({
    "application-id": app,
    "application-name": "sleeper",
    "application-type": "SHELL",
    "application-tags": {"tag": ["nightly"]},
    "queue": "ml",
    "resource": {"memory": 1024, "vCores": 1},
    "am-container-spec": {"commands": {"command": "sleep 3600"}},
})
eventually(lambda: rm.cluster_application_attempts(app).data["appAttempts"]["appAttempt"][0]["appAttemptState"], "LAUNCHED")
expect(rm.cluster_application(app).data["app"]["user"], "alice")
expect([found["id"] for found in rm.cluster_applications(states=["ACCEPTED"], application_tags=["nightly"]).data["apps"]["app"]], [app])
expect(rm.cluster_application_statistics(states=["ACCEPTED"], application_types=["SHELL"]).data["appStatInfo"]["statItem"][0]["count"], 1)
expect(rm.cluster_metrics().data["clusterMetrics"]["allocatedMB"], 1024)
expect(rm.cluster_queue_partition(rm.cluster_scheduler_queue("ml"), "")["absoluteUsedCapacity"], 12.5)

attempt = rm.cluster_application_attempts(app).data["appAttempts"]["appAttempt"][0]["appAttemptId"]
container = rm.cluster_application_attempt_info(app, attempt).data["appAttempt"]["amContainerId"]
expect([held["containerId"] for held in rm.cluster_application_attempt_containers(app, attempt).data["container"]], [container])
expect(rm.cluster_application_attempt_container_info(app, attempt, container).data["container"]["allocatedMB"], 1024)

rm.cluster_change_application_queue(app, "default")
expect(rm.cluster_get_application_queue(app).data["queue"], "root.default")
rm.cluster_change_application_priority(app, 3)
expect(rm.cluster_get_application_priority(app).data["priority"], 3)
end = "2060-01-01T00:00:00.000+0000"
rm.cluster_update_application_timeout(app, "LIFETIME", end)
expect(rm.cluster_application_timeout(app, "LIFETIME").data["timeout"]["expiryTime"], end)
expect(rm.cluster_application_timeouts(app).data["timeouts"]["timeout"][0]["expiryTime"], end)

expect(rm.cluster_application_kill(app).data["state"], "KILLED")
expect(rm.cluster_application_state(app).data["state"], "KILLED")
# That falls only when the NodeManager has ended the container.
eventually(lambda: rm.cluster_metrics().data["clusterMetrics"]["allocatedMB"], 0)

expect(rm.cluster_node_update_resource(nodes[0]["id"], {"resource": {"memory": 2048, "vCores": 2}}).data["resourceInfo"]["memory"], 2048)
settings = {setting["name"]: setting["value"] for setting in rm.cluster_scheduler_conf_mutation().data["property"]}
expect(settings["yarn.scheduler.capacity.root.eng.capacity"], "60")
refused(lambda: rm.cluster_application("application_1_1"), 404)
refused(rm.cluster_new_reservation, 501)
print("all is well")
