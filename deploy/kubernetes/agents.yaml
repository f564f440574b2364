# Each pod is a node, whose tasks run inside it. A StatefulSet gives them names that come back.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: capstan-agent
spec:
  serviceName: capstan-agents
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: capstan, app.kubernetes.io/component: agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: capstan, app.kubernetes.io/component: agent}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The agent is root only to run each task as its user.
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # An emptyDir is open to every user, and so to tasks.
        - name: close-data
          image: capstan
          imagePullPolicy: IfNotPresent
          command: [chmod, "711", /var/lib/capstan-agent]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/capstan-agent}
      containers:
        - name: agent
          image: capstan
          imagePullPolicy: IfNotPresent
          args: [agent, --settings, /etc/capstan/agent.yaml]
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: CAPSTAN_AGENT_GOSSIP_ADVERTISE, value: "[$(POD_IP)]:7402"}
          ports:
            - {name: gossip, containerPort: 7402}
            - {name: gossip-udp, containerPort: 7402, protocol: UDP}
          resources:
            requests: {cpu: "2", memory: 4352Mi}
            limits: {memory: 4352Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID]
          volumeMounts:
            - {name: data, mountPath: /var/lib/capstan-agent}
            - {name: settings, mountPath: /etc/capstan, readOnly: true}
            - {name: credentials, mountPath: /credentials, readOnly: true}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: settings, configMap: {name: capstan-agent}}
        - {name: credentials, secret: {secretName: capstan-agent, defaultMode: 0400}}
---
apiVersion: v1
kind: Service
metadata:
  name: capstan-agents
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: capstan, app.kubernetes.io/component: agent}
