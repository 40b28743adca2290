object:
  apiVersion: v1
  kind: Service
  metadata: {name: web}
  spec:
    selector: {app: web}
    ports: [{name: http, port: 80, targetPort: http, appProtocol: http}, {name: dns, port: 80, protocol: UDP}]
accepted:
  - {/spec/clusterIP: None, /spec/ports: []}
  - {/spec/type: "", /spec/clusterIP: "", /spec/ports/0/nodePort: null, /spec/ports/0/targetPort: ""}
  - {/spec/type: ExternalName, /spec/externalName: example.com.}
  - {/spec/externalIPs: [192.0.2.1], /spec/externalTrafficPolicy: Local}
refused:
  - [Invalid, /metadata/name, 1web]
  - [Missing, /spec/ports, null]
  - [Missing, /spec/ports/1/name]
  - [Duplicate, /spec/ports/1/name, http]
  - [Duplicate, /spec/ports/1/protocol, TCP, /spec/ports/1/port]
  - [Invalid, /spec/ports/0/targetPort, "80"]
  - [Invalid, /spec/ports/0/nodePort, 30080]
  - [Invalid, /spec/externalTrafficPolicy, Local]
  - [Invalid, /spec/loadBalancerSourceRanges, [10.0.0.0/8]]
  - [Invalid, /spec/clusterIP, none]
updates:
  - {old: {/spec/clusterIP: None}, new: {}}
  - {old: {/spec/clusterIP: None}, new: {/spec/clusterIP: ""}}
  - {old: {/spec/clusterIP: None}, new: {/spec/clusterIP: null, /spec/type: ClusterIP}}
  - {old: {/spec/clusterIP: 10.0.0.50}, new: {}}
  - {new: {/spec/type: LoadBalancer}}
  - {old: {/spec/clusterIP: None}, new: {/spec/type: ExternalName, /spec/externalName: example.com}}
  - {old: {/spec/type: ExternalName, /spec/externalName: example.com}, new: {/spec/clusterIP: None}}
  - {new: {/spec/clusterIP: None}, field: spec.clusterIP}
  - {old: {/spec/clusterIP: 10.0.0.51}, new: {/spec/clusterIP: 10.0.0.52}, field: spec.clusterIP}
  - {old: {/spec/clusterIP: None}, new: {/spec/type: NodePort}, field: spec.clusterIP}
  - {old: {/spec/type: LoadBalancer}, new: {/spec/type: LoadBalancer, /spec/loadBalancerClass: a}, field: spec.loadBalancerClass}
  - {old: {/spec/type: LoadBalancer, /spec/loadBalancerClass: a}, new: {/spec/type: LoadBalancer}, field: spec.loadBalancerClass}
---
object:
  apiVersion: v1
  kind: Service
  metadata: {name: edge}
  spec:
    type: LoadBalancer
    externalTrafficPolicy: Local
    internalTrafficPolicy: Cluster
    ipFamilyPolicy: SingleStack
    ipFamilies: [IPv4]
    loadBalancerSourceRanges: [10.0.0.0/8]
    sessionAffinity: ClientIP
    sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
    ports: [{port: 443, nodePort: 30443}]
refused:
  - [Invalid, /spec/clusterIP, None]
  - [Invalid, /spec/loadBalancerSourceRanges/0, 10.0.0.1]
---
object:
  apiVersion: v1
  kind: Endpoints
  metadata: {name: outside}
  subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{name: db, port: 5432, protocol: TCP}]}]
refused:
  - [Invalid, /subsets/0/addresses/0/ip, db.example.com]
---
object:
  apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: web}
  spec:
    ingressClassName: main
    tls: [{hosts: ["*.example.com"], secretName: tls}]
    rules:
      - host: example.com
        http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
accepted:
  - {/spec/rules/0/host: "", /spec/ingressClassName: null}
  - {/spec/rules/0/http/paths/0/pathType: ImplementationSpecific, /spec/rules/0/http/paths/0/path: ""}
refused:
  - [Missing, /spec/rules, null]
  - [Missing, /spec/ingressClassName, ""]
  - [Invalid, /spec/rules/0/host, "https://example.com"]
  - [Invalid, /spec/rules/0/host, 10.0.0.1]
  - [Missing, /spec/rules/0/http/paths/0/pathType]
  - [Invalid, /spec/rules/0/http/paths/0/path, web]
  - [UnknownField, /spec/rules/0/http/paths/0/backend/serviceName, web]
---
object:
  apiVersion: networking.k8s.io/v1
  kind: IngressClass
  metadata: {name: main, namespace: ignored}
  spec: {controller: example.com/ingress}
refused:
  - [Invalid, /spec/controller, ingress]
updates:
  - {new: {/spec/controller: example.com/other}, field: spec.controller}
---
object:
  apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: web}
  spec:
    podSelector: {matchLabels: {app: web}}
    policyTypes: [Ingress, Egress]
    ingress: [{from: [{podSelector: {}}], ports: [{port: 80, endPort: 90, protocol: TCP}]}]
    egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]
accepted:
  - {/spec/podSelector: null, /spec/egress: [{}, null]}
refused:
  - [Missing, /spec/ingress/0/from/0, {}]
  - [Invalid, /spec/ingress/0/ports/0/endPort, 79]
  - [Invalid, /spec/egress/0/to/0/ipBlock/except/0, 11.0.0.0/16]
