# docs/deployment.md says how to make the two secrets that these need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: capstan
resources: [servers.yaml, agents.yaml]
# A changed file gives its ConfigMap a new name, and so restarts the pods, one at a time.
configMapGenerator:
  - {name: capstan-server, files: [server.yaml=settings/server.yaml]}
  - {name: capstan-agent, files: [agent.yaml=settings/agent.yaml]}
images:
  # Name the image that you have built and pushed.
  - {name: capstan, newName: capstan, newTag: latest}
