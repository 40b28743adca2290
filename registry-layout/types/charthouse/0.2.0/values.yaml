# -- The container image that runs Charthouse.
image:
  # -- The image's name, without a tag. The default is a placeholder for where you pushed it.
  repository: charthouse
  # -- The image's tag. Empty means the chart's `appVersion`.
  tag: ""
  # -- A `sha256:` digest, which takes the place of the tag.
  digest: ""
  # -- When a node pulls the image.
  pullPolicy: IfNotPresent
  # -- The names of Secrets to pull the image with.
  pullSecrets: []

# -- How many pods serve the registry. They share no storage.
replicas: 3

# -- How the replicas take from each other what git no longer gives.
peers:
  # -- Whether they do.
  enabled: true
  # -- The name of a Secret whose key `secret` has at least 16 characters. Empty has the chart generate one.
  secret: ""
  # -- Seconds for which a new replica waits for peers that don't answer.
  timeoutSeconds: 60
  # -- With `tlsSecret`, a name that the pods' certificate has. Empty means the host of `publicUrl`, or else the Service's name.
  tlsName: ""
  # -- With `tlsSecret` from a private CA, the name of a Secret with the key `ca.crt`. It may be `tlsSecret` itself.
  caSecret: ""

# -- The file of `serve --config`, for several registries. It takes the place of `source.url`, and applies without a restart.
config: {}

# -- The names of Secrets that `config` uses. Each key is at `/etc/charthouse/secrets/<name>/<key>`.
configSecrets: []

# -- Whether the pods get their service account's token, which an identity needs to read this cluster's keys.
automountServiceAccountToken: false

# -- The keys that sign every version.
signing:
  # -- The name of the Secret that has them. Empty signs nothing.
  secret: ""
  # -- The keys of that Secret that hold a private key, in the order of `--signing-key`.
  keys: [key.pem]

# -- The git repository to publish. With `config`, all but `url`, `branch` and `httpsSecret` apply to every registry.
source:
  # -- Its URL, without a password. Empty serves the built-in demo.
  url: ""
  # -- The branch to publish. Empty means the remote's default one.
  branch: ""
  # -- Seconds between fetches. A webhook reaches one replica, so the others rely on this.
  pollSeconds: 30
  # -- Seconds that one fetch may take.
  fetchTimeoutSeconds: 600
  # -- For HTTPS, the name of a Secret with the keys `username` and `password`.
  httpsSecret: ""
  # -- For SSH, the name of a Secret with the keys `ssh-privatekey` and `known_hosts`.
  sshSecret: ""
  # -- For a remote with a private CA, the name of a Secret with the key `ca.crt`.
  caSecret: ""

# -- The name of a Secret whose key `tokens` has one `name:token` on each line. Without it and `config`, anyone may read.
tokensSecret: ""

# -- The name of a Secret whose key `secret` is what a webhook has to know.
webhookSecret: ""

# -- The name of a Secret with the keys `tls.crt` and `tls.key`, to have the pods speak HTTPS.
tlsSecret: ""

# -- The URL at which clients reach the registry, to make links absolute.
publicUrl: ""

# -- A path, such as `charts`, below which each OCI repository is served as well.
ociPrefix: ""

# -- The format of the log, `json` or `text`.
logFormat: json

# -- Seconds for which a stopping pod goes on serving, while load balancers take it out.
drainSeconds: 10

# -- Seconds that a pod may take to open its data folder and listen. The first sync comes after that.
startupSeconds: 300

# -- Each replica's data folder. Kubernetes refuses a change to these after the install.
persistence:
  # -- The size of each volume.
  size: 10Gi
  # -- The volumes' storage class. Empty means the cluster's default.
  storageClass: ""

# -- The most that `/tmp` may hold. A copy of the whole repository lives there.
tmpSize: 4Gi

# -- The Service in front of the replicas.
service:
  # -- How the Service is exposed.
  type: ClusterIP
  # -- The port on which it answers.
  port: 8080
  # -- Annotations for the Service.
  annotations: {}

# -- An Ingress in front of the Service.
ingress:
  # -- Whether to create it.
  enabled: false
  # -- The host name. It is required when the Ingress is enabled.
  host: ""
  # -- The ingress class. Empty means the cluster's default.
  className: ""
  # -- The name of the Secret with the host's certificate.
  tlsSecret: ""
  # -- Annotations for the Ingress.
  annotations: {}

# -- A ServiceMonitor, which needs the Prometheus Operator.
serviceMonitor:
  # -- Whether to create it.
  enabled: false
  # -- The time between scrapes.
  interval: 30s
  # -- Labels by which Prometheus selects it.
  labels: {}
  # -- The name of a Secret whose key `token` holds one of the tokens. It is required unless anyone may read `/metrics`.
  tokenSecret: ""
  # -- How Prometheus verifies the pods' certificate, as an endpoint's `tlsConfig`.
  tlsConfig: {}

# -- How many replicas an eviction may take away at once. With one replica there is no budget.
maxUnavailable: 1

# -- How strictly replicas are spread, as a constraint's `whenUnsatisfiable`.
spread:
  # -- The spread over nodes.
  nodes: ScheduleAnyway
  # -- The spread over zones.
  zones: ScheduleAnyway

# -- The user and group of the process, and the group of its volumes. 0 leaves them to the cluster, as OpenShift needs.
userId: 10001

# -- The container's compute resources.
resources:
  # -- What is reserved for it.
  requests:
    # -- Reserved processor time.
    cpu: 250m
    # -- Reserved memory.
    memory: 512Mi
  # -- The most that it may use.
  limits:
    # -- The most memory, which git's processes count towards.
    memory: 2Gi

# -- More variables, such as `HTTPS_PROXY`. One that the chart sets too is replaced.
extraEnv: {}

# -- More labels for the pods.
podLabels: {}

# -- Annotations for the pods.
podAnnotations: {}

# -- Labels that a pod's node has to have.
nodeSelector: {}

# -- The taints that the pods tolerate.
tolerations: []

# -- The pods' priority class.
priorityClassName: ""
