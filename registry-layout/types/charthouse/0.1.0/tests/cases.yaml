cases:
  - name: runs three locked-down replicas of the demo
    assert:
      - {select: {kind: StatefulSet}, path: spec.replicas, equals: 3}
      - {select: {kind: StatefulSet}, path: spec.template.spec.enableServiceLinks, equals: false}
      - {select: {kind: StatefulSet}, path: spec.template.spec.securityContext.runAsUser, equals: 10001}
      - {select: {kind: StatefulSet}, path: 'spec.template.spec.containers[0].image', equals: 'charthouse:0.1.0'}
      - {select: {kind: Service}, count: 2}
      - {select: {kind: PodDisruptionBudget}, count: 1}
      - {select: {kind: Ingress}, count: 0}
      - {select: {kind: ServiceMonitor}, count: 0}
  - name: has no budget for one replica
    values: {replicas: 1}
    assert:
      - {select: {kind: PodDisruptionBudget}, count: 0}
  - name: waits for the drain and for requests in flight
    values: {drainSeconds: 60}
    assert:
      - {select: {kind: StatefulSet}, path: spec.template.spec.terminationGracePeriodSeconds, equals: 85}
  - name: probes over TLS
    values: {tlsSecret: tls}
    assert:
      - {select: {kind: StatefulSet}, path: 'spec.template.spec.containers[0].readinessProbe.httpGet.scheme', equals: HTTPS}
      - {select: {kind: Service}, path: 'spec.ports[0].targetPort', equals: https}
  - name: takes a large user id
    values: {userId: 1000680000}
    assert:
      - {select: {kind: StatefulSet}, path: spec.template.spec.securityContext.fsGroup, equals: 1000680000}
  - name: leaves the user to the cluster
    values: {userId: 0}
    assert:
      - {select: {kind: StatefulSet}, path: spec.template.spec.securityContext.runAsUser, exists: false}
      - {select: {kind: StatefulSet}, path: spec.template.spec.securityContext.runAsNonRoot, equals: true}
  - name: prefers a digest to a tag
    values:
      image: {tag: old, digest: 'sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef'}
    assert:
      - {select: {kind: StatefulSet}, path: 'spec.template.spec.containers[0].image', matches: '^charthouse@sha256:0123'}
  - name: keeps the labels that select its pods
    values:
      podLabels: {app.kubernetes.io/name: other, team: a}
    assert:
      - {select: {kind: StatefulSet}, path: 'spec.template.metadata.labels."app.kubernetes.io/name"', equals: charthouse}
      - {select: {kind: StatefulSet}, path: spec.template.metadata.labels.team, equals: a}
  - name: lets extraEnv replace a variable
    values:
      extraEnv: {CHARTHOUSE_DATA: /data/new}
    assert:
      - {select: {kind: StatefulSet}, path: 'spec.template.spec.containers[0].env[0]', equals: {name: CHARTHOUSE_DATA, value: /data/new}}
  - name: refuses a password in the URL
    values:
      source: {url: 'https://user:password@git.example.com/charts.git'}
    refused: source.httpsSecret
  - name: refuses credentials without a URL
    values:
      source: {sshSecret: key}
    refused: Set source.url
  - name: refuses a password for SSH
    values:
      source: {url: 'git@git.example.com:charts.git', httpsSecret: git}
    refused: starts with https
  - name: refuses replicas that never poll
    values:
      source: {pollSeconds: 0}
    refused: pollSeconds
  - name: refuses an Ingress without a host
    values:
      ingress: {enabled: true}
    refused: ingress.host
  - name: refuses to scrape without a token
    values:
      tokensSecret: tokens
      serviceMonitor: {enabled: true}
    refused: serviceMonitor.tokenSecret
