apiVersion: v2
name: redis
version: 1.1.0
appVersion: "7.2.5"
description: A single Redis server for caches, sessions and queues, with its data on a persistent volume.
home: https://example.com/platform/redis
keywords: [redis, cache, key-value, database]
maintainers:
  - name: platform-team
    email: platform-team@example.com
