# A private repository over SSH, on nodes of its own, with pods that speak TLS to a load balancer.
image:
  pullSecrets: [images]
source:
  url: git@git.example.com:platform/charts.git
  sshSecret: charts-deploy-key
tlsSecret: charts-tls
service:
  type: LoadBalancer
  port: 443
  annotations:
    example.com/internal: "true"
persistence:
  storageClass: fast
spread:
  nodes: DoNotSchedule
nodeSelector:
  pool: platform
tolerations:
  - {key: pool, value: platform, effect: NoSchedule}
priorityClassName: platform
podAnnotations:
  example.com/owner: platform-team
