object:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              status: {type: object, required: [ready], properties: {ready: {type: boolean}}}
              spec:
                type: object
                required: [size, mode]
                properties:
                  size: {type: integer, minimum: 1, maximum: 9}
                  mode: {type: string, enum: [Fast, Slow], default: Fast}
                  every: {type: string, pattern: '^\d+[smh]$', maxLength: 4}
                  since: {type: string, format: date-time}
                  note: {type: string, nullable: true}
                  port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                  labels: {type: object, additionalProperties: {type: string}}
                  open: {type: object}
                  extra:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties: {known: {type: string}, nested: {type: object, properties: {known: {type: string}}}}
                  inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                  tags: {type: array, minItems: 1, x-kubernetes-list-type: set, items: {type: string}}
                  args: {type: array, items: {type: string}}
                  source:
                    type: object
                    properties: {url: {type: string}, file: {type: string}}
                    oneOf: [{required: [url]}, {required: [file]}]
                  routes:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name, zone]
                    items:
                      type: object
                      required: [name]
                      properties: {name: {type: string}, zone: {type: string, default: a}}
      - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
refused:
  - [Invalid, /metadata/name, widget.example.com]
  - [Invalid, /spec/versions/1/storage, true, /spec/versions]
  - [Missing, /spec/versions/1/schema]
  - [Missing, /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size/type]
  - [UnknownField, /spec/versions/0/schema/openAPIV3Schema/optional, true]
updates:
  - {new: {/spec/versions/1/served: true}}
  - {new: {/spec/scope: Cluster}, field: spec.scope}
  - {new: {/spec/names/kind: Other}, field: spec.names.kind}
  - {new: {/spec/versions/0/name: v2}, field: spec.versions}
---
object:
  apiVersion: example.com/v1
  kind: Widget
  metadata: {name: one}
  spec:
    size: 1
    every: 5m
    since: "2024-01-31T12:00:00Z"
    port: http
    labels: {a: b}
    extra: {known: text, anything: [1]}
    inner: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner}, data: {}}
    tags: [a, b]
    args: [a, a]
    source: {url: text}
    routes: [{name: a}, {name: a, zone: b}]
accepted:
  - {/spec/port: 80, /spec/note: null}
  - {/spec/mode: null}
  - {/spec/extra/nested: {anything: 1}, /spec/open: {anything: 1}}
  - {/status: {}}
  - {/status: null, /metadata/labels: null, /metadata/creationTimestamp: null}
refused:
  - [Missing, /spec/every, null]
  - [Missing, /spec/port, null]
  - [Missing, /spec/labels/a, null]
  - [Missing, /spec/tags, null]
  - [Invalid, /apiVersion, example.com/v1alpha1]
  - [Invalid, /metadata/name, One]
  - [UnknownField, /metadata/label, {}]
  - [UnknownField, /spec/sise, 1]
  - [UnknownField, /spec/sise, null]
  - [UnknownField, /status, {other: 1}, /status/other]
  - [Missing, /spec/size]
  - [Missing, /spec/size, null]
  - [WrongType, /spec/size, "1"]
  - [Invalid, /spec/size, 10]
  - [Invalid, /spec/mode, fast]
  - [Missing, /spec/mode, ""]
  - [Invalid, /spec/every, 5 m]
  - [Invalid, /spec/every, 1000m]
  - [Invalid, /spec/since, yesterday]
  - [WrongType, /spec/port, true]
  - [WrongType, /spec/labels/a, 1]
  - [WrongType, /spec/extra/known, 1]
  - [Missing, /spec/inner/kind]
  - [Missing, /spec/tags, []]
  - [Missing, /spec/args/0, null]
  - [Duplicate, /spec/tags/1, a]
  - [Duplicate, /spec/routes/1/zone, a, /spec/routes/1/name]
  - [Missing, /spec/source, {}]
  - [Invalid, /spec/source/file, text, /spec/source]
