# -- The container image that runs Redis.
image:
  # -- The image's name, without a tag.
  repository: redis
  # -- The image's tag.
  tag: "7.2.5"
  # -- When a node pulls the image.
  pullPolicy: IfNotPresent

# -- The TCP port that clients connect to.
port: 6379

# -- How much memory the data may take, such as `256mb` or `2gb`.
cacheSize: 128mb

# -- Which keys Redis drops once the data reaches `cacheSize`. With `noeviction`, it refuses writes.
evictionPolicy: noeviction

# -- Where the data is kept. These settings are fixed once the chart is installed.
persistence:
  # -- Whether to log every write to a persistent volume. Otherwise the data goes with the pod.
  enabled: true
  # -- The size of the volume.
  size: 1Gi

# -- The container's CPU and memory requests and limits. Keep a memory limit well above `cacheSize`.
resources: {}
