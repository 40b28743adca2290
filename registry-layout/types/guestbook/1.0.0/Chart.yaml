apiVersion: v2
name: guestbook
version: 1.0.0
appVersion: "1.4.0"
description: A web application where visitors leave messages, which it keeps in Redis.
home: https://example.com/platform/guestbook
keywords: [guestbook, web, example]
maintainers:
  - name: platform-team
    email: platform-team@example.com
dependencies:
  - name: redis
    version: "~1.0"
    repository: "@demo"
    condition: redis.enabled
