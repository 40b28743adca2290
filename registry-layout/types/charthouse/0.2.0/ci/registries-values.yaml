# An open and a closed registry with signatures, on pods that speak TLS.
config:
  registries:
    platform:
      source: git@git.example.com:platform/charts.git
      read: [anyone]
      required: true
    payments:
      sourceFile: /etc/charthouse/secrets/payments-git/url
      webhookSecretFile: /etc/charthouse/secrets/payments-webhook/secret
      read: [deploys]
      metrics: [prometheus]
      required: true
  metrics:
    read: [prometheus]
configSecrets: [payments-git, payments-webhook]
source:
  sshSecret: charts-deploy-key
tokensSecret: charts-tokens
tlsSecret: charts-tls
peers:
  secret: charts-peers
  caSecret: charts-tls
  tlsName: charts.example.com
signing:
  secret: charts-signing
  keys: [current.pem, previous.pem]
serviceMonitor:
  enabled: true
  tokenSecret: charts-metrics
