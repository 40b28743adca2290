object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: "app:Reader"}
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
accepted:
  - {/rules: null}
refused:
  - [Missing, /rules/0/apiGroups]
  - [Invalid, /rules/0/nonResourceURLs, [/metrics]]
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: reader}
  roleRef: {kind: ClusterRole, name: view}
  subjects: [{kind: ServiceAccount, name: web, namespace: default}, {kind: Group, name: "system:all"}]
refused:
  - [Invalid, /roleRef/kind, Role]
  - [Missing, /subjects/0/namespace, ""]
  - [Invalid, /subjects/0/apiGroup, rbac.authorization.k8s.io]
updates:
  - {new: {/roleRef/apiGroup: rbac.authorization.k8s.io, /subjects: []}}
  - {new: {/roleRef/name: edit}, field: roleRef}
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: check}
  webhooks:
    - name: check.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      failurePolicy: Ignore
      timeoutSeconds: 5
      clientConfig: {service: {name: check, namespace: default, path: /check, port: 443}}
      rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [things], scope: "*"}]
refused:
  - [Invalid, /webhooks/0/name, check.example]
  - [Invalid, /webhooks/0/sideEffects, Unknown]
  - [Invalid, /webhooks/0/timeoutSeconds, 31]
  - [Missing, /webhooks/0/admissionReviewVersions]
  - [Invalid, /webhooks/0/clientConfig/caBundle, not base64]
---
object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
refused:
  - [Invalid, /value, 1000000001]
updates:
  - {new: {/preemptionPolicy: PreemptLowerPriority, /description: text}}
  - {new: {/value: 1001}, field: value}
  - {new: {/preemptionPolicy: Never}, field: preemptionPolicy}
---
object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: fast}, handler: runc}
updates:
  - {new: {/handler: crun}, field: handler}
---
object: {apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {pods: 5}, scopes: [Terminating, BestEffort]}}
updates:
  - {new: {/spec/hard/pods: 6, /spec/scopes: [BestEffort, Terminating]}}
  - {new: {/spec/scopes: [BestEffort]}, field: spec.scopes}
---
object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: outside}, addressType: IPv4, endpoints: []}
updates:
  - {new: {/addressType: IPv6}, field: addressType}
---
object: {apiVersion: v1, kind: Namespace, metadata: {name: team}}
refused:
  - [Invalid, /metadata/name, team.a]
