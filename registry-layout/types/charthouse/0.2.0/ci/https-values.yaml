# A private repository over HTTPS, behind an Ingress, with tokens and metrics.
source:
  url: https://git.example.com/platform/charts.git
  branch: main
  httpsSecret: charts-git
  caSecret: company-ca
tokensSecret: charts-tokens
webhookSecret: charts-webhook
publicUrl: https://charts.example.com
ociPrefix: charts
ingress:
  enabled: true
  host: charts.example.com
  className: public
  tlsSecret: charts-tls
serviceMonitor:
  enabled: true
  tokenSecret: charts-metrics
  labels:
    release: prometheus
