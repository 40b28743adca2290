apiVersion: v2
name: charthouse
version: 0.2.0
appVersion: "0.2.0"
description: Charthouse itself, as replicas that each follow a git repository and serve it as a registry.
keywords: [charthouse, registry, helm, oci, git]
maintainers:
  - name: platform-team
    email: platform-team@example.com
