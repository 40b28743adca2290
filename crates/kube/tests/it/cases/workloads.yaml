object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    serviceName: db
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
    selector: {matchLabels: {app: db}}
    template:
      metadata: {labels: {app: db}}
      spec:
        containers: [{name: db, image: "db:1", imagePullPolicy: Always, volumeMounts: [{name: data, mountPath: /data}]}]
    volumeClaimTemplates:
      - metadata: {name: data, labels: {app: db}}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
refused:
  - [Invalid, /metadata/name, db.main]
  - [Invalid, /spec/podManagementPolicy, Ordered]
  - [Invalid, /spec/updateStrategy/type, OnDelete, /spec/updateStrategy/rollingUpdate]
  - [Missing, CLAIM/spec/resources/requests/storage, null]
updates:
  - {new: {CLAIM/spec/resources/requests/storage: 2048Mi, CLAIM/spec/volumeMode: Filesystem}}
  - {new: {CLAIM/apiVersion: v1, CLAIM/kind: PersistentVolumeClaim, CLAIM/metadata/annotations: {}}}
  - {new: {CLAIM/spec/storageClassName: null, CLAIM/metadata/creationTimestamp: null, CLAIM/status: {phase: Pending}}}
  - {new: {/spec/podManagementPolicy: OrderedReady, /spec/revisionHistoryLimit: 3}}
  - {old: {/spec/podManagementPolicy: Parallel}, new: {}, field: spec.podManagementPolicy}
  - {new: {/spec/serviceName: db-headless}, field: spec.serviceName}
  - {new: {CLAIM/spec/resources/requests/storage: 3Gi}, field: spec.volumeClaimTemplates}
  - {new: {CLAIM/metadata/labels/version: "2"}, field: spec.volumeClaimTemplates}
  - {new: {CLAIM/spec/storageClassName: ""}, field: spec.volumeClaimTemplates}
  - {new: {CLAIM/spec/selector: {}}, field: spec.volumeClaimTemplates}
---
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: migrate}
  spec:
    backoffLimit: 1
    template:
      spec:
        restartPolicy: Never
        containers: [{name: migrate, image: "migrate:1", env: [{name: A, value: ""}], resources: {limits: {cpu: 1}}}]
        volumes: [{name: keys, secret: {secretName: keys}}, {name: scratch}]
refused:
  - [Missing, POD/restartPolicy]
  - [Invalid, /metadata/name, a-name-of-sixty-four-characters-is-one-more-than-a-label-can-fit]
  - [Invalid, /spec/selector, {matchLabels: {app: migrate}}]
  - [Invalid, /spec/backoffLimitPerIndex, 1]
updates:
  - {new: {/spec/backoffLimit: 2, /spec/completions: 1, /spec/completionMode: NonIndexed}}
  - {new: {CONTAINER/imagePullPolicy: IfNotPresent, CONTAINER/resources/limits/cpu: 1000m, CONTAINER/env/0/value: null}}
  - {new: {POD/securityContext: {}, POD/dnsPolicy: ClusterFirst, POD/hostNetwork: false, POD/volumes/0/secret/defaultMode: 420}}
  - {new: {POD/volumes/1/emptyDir: {}}}
  - {old: {POD/serviceAccount: a}, new: {POD/serviceAccountName: a}}
  - {old: {POD/serviceAccountName: a}, new: {}}
  - {new: {POD/hostnameOverride: a, CONTAINER/restartPolicy: Never}}
  - {old: {/spec/suspend: true}, new: {POD/nodeSelector: {zone: a}, /spec/suspend: true}}
  - {old: {/spec/completions: 1}, new: {}, field: spec.completions}
  - {old: {/spec/completions: 1, /spec/parallelism: 1}, new: {}}
  - {old: {/spec/parallelism: 2}, new: {}, field: spec.completions}
  - {old: {/spec/parallelism: 2}, new: {/spec/parallelism: 3}}
  - {new: {/spec/parallelism: 2}}
  - {new: {/spec/parallelism: 2, /spec/completions: 1}}
  - {old: {/spec/completionMode: Indexed}, new: {/spec/completionMode: Indexed, /spec/completions: 2, /spec/parallelism: 2}}
  - {new: {/spec/completions: 2}, field: spec.completions}
  - {new: {CONTAINER/image: "migrate:2"}, field: spec.template}
  - {new: {CONTAINER/securityContext: {}}, field: spec.template}
  - {new: {POD/automountServiceAccountToken: false}, field: spec.template}
  - {new: {/spec/template/metadata: {labels: {version: "2"}}}, field: spec.template}
  - {new: {/spec/completionMode: Indexed}, field: spec.completionMode}
  - {new: {/spec/managedBy: example.com/queue}, field: spec.managedBy}
  - {new: {/spec/podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [1]}}]}}, field: spec.podFailurePolicy}
---
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: backup}
  spec:
    schedule: "*/5 1-3 ? jan,MAR mon-fri"
    concurrencyPolicy: Forbid
    successfulJobsHistoryLimit: 1
    jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: backup, image: "backup:1"}]}}}}
accepted:
  - {/spec/schedule: "@daily", /spec/timeZone: UTC}
  - {/spec/schedule: "@every 1h30m"}
refused:
  - [Invalid, /metadata/name, a-name-of-fifty-three-characters-is-one-too-many-here]
  - [Invalid, /spec/schedule, "0 0 * * 7"]
  - [Invalid, /spec/schedule, "0 0 0 * * *"]
  - [Invalid, /spec/schedule, "TZ=UTC 0 0 * * *"]
  - [Missing, /spec/timeZone, ""]
updates:
  - {new: {/spec/jobTemplate/spec/template/spec/containers/0/image: "backup:2"}}
---
object:
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    minReplicas: 2
    maxReplicas: 3
    metrics:
      - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
      - {type: Pods, pods: {metric: {name: load}, target: {type: AverageValue, averageValue: 1k}}}
      - {type: External, external: {metric: {name: queue}, target: {type: Value, value: 5}}}
    behavior: {scaleDown: {stabilizationWindowSeconds: 60, selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
refused:
  - [Invalid, /spec/maxReplicas, 1]
  - [Missing, /spec/metrics/0/resource/target/averageUtilization, null, /spec/metrics/0/resource/target]
  - [UnknownField, /spec/metrics/0/resource/targetAverageUtilization, 80]
---
object:
  apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
accepted:
  - {/spec/maxUnavailable: null}
refused:
  - [Invalid, /spec/maxUnavailable, 1]
  - [Invalid, /spec/minAvailable, 101%]
