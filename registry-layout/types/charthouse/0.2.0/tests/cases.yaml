cases:
  - name: runs three locked-down replicas of the demo
    assert:
      - {select: {kind: StatefulSet}, path: spec.replicas, equals: 3}
      - {select: {kind: StatefulSet}, path: spec.template.spec.enableServiceLinks, equals: false}
      - {select: {kind: StatefulSet}, path: spec.template.spec.securityContext.runAsUser, equals: 10001}
      - {select: {kind: StatefulSet}, path: 'spec.template.spec.containers[0].image', equals: 'charthouse:0.2.0'}
      - {select: {kind: Service}, count: 2}
      - {select: {kind: PodDisruptionBudget}, count: 1}
      - {select: {kind: Secret}, count: 0}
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
  - name: generates a peer secret even for one replica
    values:
      replicas: 1
      source: {url: 'git@git.example.com:charts.git'}
    assert:
      - {select: {kind: Secret}, path: data.secret, matches: '^[A-Za-z0-9+/]{64}$'}
  - name: generates no peer secret if it is given one
    values:
      peers: {secret: mine}
      source: {url: 'git@git.example.com:charts.git'}
    assert:
      - {select: {kind: Secret}, count: 0}
      - {select: {kind: StatefulSet}, path: 'spec.template.spec.volumes[1].secret.secretName', equals: mine}
  - name: can do without peers
    values:
      peers: {enabled: false}
      source: {url: 'git@git.example.com:charts.git'}
    assert:
      - {select: {kind: Secret}, count: 0}
      - {select: {kind: StatefulSet}, path: 'spec.template.spec.volumes[1]', exists: false}
  - name: passes the signing keys in order
    values:
      signing: {secret: keys, keys: [new.pem, old.pem]}
    assert:
      - select: {kind: StatefulSet}
        path: 'spec.template.spec.containers[0].args'
        equals: [serve, --signing-key, /etc/charthouse/signing/new.pem, --signing-key, /etc/charthouse/signing/old.pem]
  - name: scrapes open metrics without a token
    values:
      tokensSecret: tokens
      serviceMonitor: {enabled: true}
      config: {registries: {a: {source: 'git@git.example.com:a.git'}}, metrics: {read: [anyone]}}
    assert:
      - {select: {kind: ServiceMonitor}, path: 'spec.endpoints[0].authorization', exists: false}
  - name: refuses to scrape closed metrics without a token
    values:
      serviceMonitor: {enabled: true}
      config: {registries: {a: {source: 'git@git.example.com:a.git'}}, metrics: {read: [prometheus]}}
    refused: serviceMonitor.tokenSecret
  - name: refuses to scrape metrics that nobody may read
    values:
      serviceMonitor: {enabled: true}
      config: {registries: {a: {source: 'git@git.example.com:a.git'}}}
    refused: config.metrics.read
  - name: refuses a source beside config
    values:
      source: {url: 'git@git.example.com:charts.git'}
      config: {registries: {a: {source: 'git@git.example.com:a.git'}}}
    refused: With config
  - name: refuses a token in the ConfigMap
    values:
      config: {registries: {a: {source: 'https://token@git.example.com/a.git'}}}
    refused: sourceFile
  - name: refuses a webhook's secret in the ConfigMap
    values:
      config: {registries: {a: {source: 'ssh://git@git.example.com/a.git', webhookSecret: text}}}
    refused: webhookSecretFile
  - name: refuses a file whose Secret is not mounted
    values:
      config: {registries: {a: {sourceFile: /etc/charthouse/secrets/a-git/url}}}
    refused: Add a-git to configSecrets
