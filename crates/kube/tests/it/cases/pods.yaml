object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {app: web}, annotations: {example.com/note: text}}
  spec:
    replicas: 2
    minReadySeconds: 5
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web, tier: front}}
      spec:
        serviceAccountName: web
        initContainers:
          - {name: setup, image: "setup:1"}
        containers:
          - name: web
            image: "web:1"
            imagePullPolicy: IfNotPresent
            ports: [{name: http, containerPort: 80}, {name: dns, containerPort: 53, protocol: UDP}]
            env:
              - {name: MODE, value: fast}
              - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
              - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: main}}}
              - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
            envFrom: [{configMapRef: {name: settings}, prefix: APP_}]
            resources: {requests: {cpu: 100m, memory: 1Gi}, limits: {cpu: 1, memory: 1024Mi}}
            volumeMounts: [{name: settings, mountPath: /etc/web, subPath: web}]
            livenessProbe: {httpGet: {port: http, httpHeaders: [{name: X-Probe, value: "1"}]}}
            readinessProbe: {tcpSocket: {port: 80}, successThreshold: 2}
            lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
            securityContext: {allowPrivilegeEscalation: false, runAsUser: 1000}
        volumes:
          - {name: settings, configMap: {name: settings, defaultMode: 420, items: [{key: a, path: b}]}}
          - {name: scratch, emptyDir: {sizeLimit: 1Gi}}
accepted:
  - {/metadata/creationTimestamp: null, /status: {replicas: -1}}
  - {/spec/replicas: 4294967297, CONTAINER/ports/0/containerPort: 4294967376}
  - {POD/initContainers/0/restartPolicy: Other, CONTAINER/restartPolicy: Always}
  - {/metadata/labels/empty: null, /metadata/annotations: null}
  - {/metadata/annotations/Example.com~1Note: text}
  - {CONTAINER/imagePullPolicy: "", CONTAINER/args: [null], CONTAINER/ports/0/protocol: ""}
  - {CONTAINER/resources/requests/cpu: 0.5, CONTAINER/resources/limits/memory: 2e9}
  - {CONTAINER/env/1/value: "", CONTAINER/env/0/name: 1st name}
  - {POD/volumes/1: {name: scratch}, POD/affinity: {}, POD/imagePullSecrets: [{}]}
  - {POD/initContainers/0/restartPolicy: Always, POD/initContainers/0/startupProbe: {grpc: {port: 9}}}
refused:
  - [Missing, /apiVersion]
  - [Missing, /kind]
  - [Missing, /metadata/name]
  - [Missing, /spec]
  - [Invalid, /kind, Deploymnet]
  - [Invalid, /apiVersion, app/v1]
  - [Invalid, /apiVersion, apps/v2]
  - [Invalid, /metadata/name, Web]
  - [Invalid, /metadata/labels/version, 1.0+build]
  - [WrongType, /metadata/labels/version, 1.5]
  - [Invalid, /metadata/annotations/two words, text]
  - [UnknownField, /spec/replica, 1]
  - [WrongType, /spec/replicas, "2"]
  - [Invalid, /spec/replicas, -1]
  - [Invalid, /spec/replicas, 2147483648]
  - [Invalid, /spec/minReadySeconds, 600]
  - [Invalid, /spec/strategy/type, Recreate, /spec/strategy/rollingUpdate]
  - [Invalid, /spec/strategy/rollingUpdate/maxSurge, "1"]
  - [Invalid, /spec/strategy/rollingUpdate/maxSurge, 0%, /spec/strategy/rollingUpdate/maxUnavailable]
  - [Invalid, /spec/template/metadata/labels/app, other]
  - [Invalid, /spec/selector/matchLabels/track, stable]
  - [Invalid, POD/restartPolicy, Never]
  - [Missing, POD/containers, []]
  - [Duplicate, POD/initContainers/0/name, web]
  - [Invalid, POD/initContainers/0/livenessProbe, {tcpSocket: {port: 1}}]
  - [Missing, POD/imagePullSecrets, [null], POD/imagePullSecrets/0]
  - [Invalid, POD/volumes/1/hostPath, {path: /tmp}]
  - [Missing, POD/volumes/0/configMap/name, ""]
  - [Invalid, POD/volumes/0/configMap/defaultMode, 644]
  - [Missing, CONTAINER/image, null]
  - [Invalid, CONTAINER/imagePullPolicy, always]
  - [Invalid, CONTAINER/ports/0/name, a-very-long-port-name]
  - [Invalid, CONTAINER/ports/0/containerPort, 65536]
  - [Duplicate, CONTAINER/ports/1, {containerPort: 80, protocol: TCP}, CONTAINER/ports/1/containerPort]
  - [Duplicate, CONTAINER/env/1/name, MODE]
  - [WrongType, CONTAINER/env/0/value, true]
  - [Invalid, CONTAINER/env/1/value, both, CONTAINER/env/1/valueFrom]
  - [Invalid, CONTAINER/env/1/valueFrom/fieldRef/fieldPath, spec.node]
  - [Missing, CONTAINER/env/2/valueFrom/secretKeyRef/name, null]
  - [Invalid, CONTAINER/resources/limits/memory, 1GB]
  - [Missing, CONTAINER/resources/limits/memory, ""]
  - [Missing, CONTAINER/resources/limits/memory, null]
  - [Invalid, CONTAINER/resources/requests/cpu, 1001m]
  - [Invalid, CONTAINER/resources/requests/mem, 1Gi]
  - [Invalid, CONTAINER/volumeMounts/0/name, setting]
  - [Invalid, CONTAINER/volumeMounts/0/subPath, ../up]
  - [Invalid, CONTAINER/livenessProbe/httpGet/port, "80"]
  - [Invalid, CONTAINER/livenessProbe/successThreshold, 2]
  - [Missing, CONTAINER/readinessProbe, {periodSeconds: 1}]
  - [Invalid, CONTAINER/securityContext/privileged, true, CONTAINER/securityContext/allowPrivilegeEscalation]
updates:
  - {new: {/spec/replicas: 3, CONTAINER/image: "web:2"}}
  - {new: {/spec/selector/matchExpressions: []}}
  - {new: {/spec/selector/matchLabels/tier: front}, field: spec.selector}
---
object:
  apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent}
  spec:
    updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}
    selector: {matchExpressions: [{key: app, operator: In, values: [agent]}]}
    template:
      metadata: {labels: {app: agent}}
      spec:
        hostNetwork: true
        dnsPolicy: None
        dnsConfig: {nameservers: [10.0.0.1], searches: [example.com], options: [{name: ndots, value: "2"}]}
        hostAliases: [{ip: 10.0.0.2, hostnames: [db]}]
        priorityClassName: high
        runtimeClassName: fast
        nodeSelector: {kubernetes.io/os: linux}
        securityContext:
          fsGroup: 1
          fsGroupChangePolicy: Always
          supplementalGroups: [2]
          seccompProfile: {type: Localhost, localhostProfile: agent.json}
          sysctls: [{name: kernel.shm_rmid_forced, value: "1"}]
        tolerations:
          - {operator: Exists}
          - {key: spot, operator: Equal, value: "true", effect: NoExecute, tolerationSeconds: 5}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 1, preference: {matchExpressions: [{key: cores, operator: Gt, values: ["2"]}]}}
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 100, podAffinityTerm: {topologyKey: zone, namespaces: [a], labelSelector: {matchLabels: {a: b}}}}
        topologySpreadConstraints:
          - {maxSkew: 1, minDomains: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: b}}}
        containers:
          - name: agent
            image: "agent:1"
            ports: [{containerPort: 9100, hostPort: 9100}]
            resources: {limits: {example.com/gpu: 1}, requests: {example.com/gpu: 1}}
            securityContext: {privileged: true, procMount: Default, appArmorProfile: {type: Unconfined}}
            volumeMounts: [{name: host, mountPath: /host, mountPropagation: Bidirectional}]
        volumes:
          - {name: host, hostPath: {path: /var, type: Directory}}
          - {name: share, nfs: {server: files, path: /share}}
          - {name: vault, csi: {driver: secrets.example.com}}
          - name: all
            projected:
              sources:
                - serviceAccountToken: {path: token, expirationSeconds: 600}
                - secret: {name: keys, items: [{key: a, path: a}]}
                - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
          - name: fresh
            ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
accepted:
  - {/spec/updateStrategy/type: OnDelete}
refused:
  - [Invalid, /spec/updateStrategy/rollingUpdate/maxSurge, 1]
  - [Invalid, /spec/template/metadata/labels/app, other, /spec/selector/matchExpressions/0]
  - [Invalid, CONTAINER/ports/0/hostPort, 80]
  - [Missing, CONTAINER/resources/limits/example.com~1gpu]
  - [Invalid, CONTAINER/securityContext/procMount, Unmasked]
  - [Missing, POD/dnsConfig]
  - [Missing, POD/runtimeClassName, ""]
  - [Missing, POD/securityContext/seccompProfile/localhostProfile]
  - [Invalid, POD/tolerations/0/value, x]
  - [Missing, POD/tolerations/1/key]
  - [Invalid, POD/tolerations/1/effect, NoSchedule]
  - [Invalid, POD/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/0/weight, 101]
  - [Missing, POD/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms, []]
  - [Invalid, POD/topologySpreadConstraints/0/maxSkew, 0]
  - [Invalid, POD/volumes/3/projected/sources/0/serviceAccountToken/expirationSeconds, 60]
updates:
  - {new: {/spec/selector/matchExpressions/0/values: [agent, other]}, field: spec.selector}
---
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: test}
  spec:
    restartPolicy: Never
    containers: [{name: test, image: "test:1", args: [run], resources: {limits: {cpu: 1}}}]
refused:
  - [Invalid, /spec/containers/0/image, "test:1 "]
updates:
  - {new: {/spec/containers/0/image: "test:2", /spec/dnsPolicy: ClusterFirst}}
  - {new: {/spec/containers/0/resources/requests: {cpu: 1000m}}}
  - {new: {/spec/containers/0/args: [walk]}, field: spec}
  - {new: {/spec/containers/0/resources/limits/cpu: 2}, field: spec}
