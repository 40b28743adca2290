# -- The container image that runs the application.
image:
  # -- The image's name, without a tag.
  repository: guestbook
  # -- The image's tag.
  tag: "1.4.0"
  # -- When a node pulls the image.
  pullPolicy: IfNotPresent

# -- How many pods serve the application.
replicas: 2

# -- The heading of the page.
title: Guestbook

# -- How visitors reach the application.
expose:
  # -- One of `internal`, `loadBalancer` and `ingress`, each with its own settings.
  kind: internal

# -- The `host:port` of your own Redis server. It is required when `redis.enabled` is false.
externalRedis: ""

# -- Values for the redis chart.
redis:
  # -- Whether to install Redis along with the application.
  enabled: true
  # -- How much memory the messages may take.
  cacheSize: 64mb
  # -- Where the messages are kept.
  persistence:
    # -- The size of the volume.
    size: 2Gi
