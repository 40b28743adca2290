apiVersion: v2
name: @YAML_NAME@
version: @VERSION@
description: Keeps a greeting in a ConfigMap.
maintainers:
  - name: @OWNER@
