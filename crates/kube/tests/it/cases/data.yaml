object:
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: settings}
  data: {app.conf: text}
  binaryData: {logo.png: AAAA}
accepted:
  - {/data/empty: null}
refused:
  - [Invalid, /data/conf~1app, text]
  - [WrongType, /data/port, 80]
  - [Missing, /metadata, {generateName: settings-}, /metadata/name]
  - [Invalid, /metadata/uid, abc]
  - [Invalid, /metadata/finalizers, [cleanup], /metadata/finalizers/0]
  - [Duplicate, /binaryData/app.conf, AAAA]
updates:
  - {new: {/data/app.conf: other, /immutable: true}}
  - {old: {/immutable: true}, new: {/immutable: true, /data/app.conf: other}, field: data}
  - {old: {/immutable: true}, new: {}, field: immutable}
---
object:
  apiVersion: v1
  kind: Secret
  metadata: {name: keys}
  data: {password: c2VjcmV0}
accepted:
  - {/data/password: "c2Vj\ncmV0\n", /data/none: null, /data/empty: ""}
  - {/type: kubernetes.io/tls, /stringData: {tls.crt: "", tls.key: ""}}
  - {/type: kubernetes.io/dockerconfigjson, /data/.dockerconfigjson: e30=}
refused:
  - [Invalid, /data/password, secret!]
  - [Invalid, /data/password, c2VjcmU]
  - [Missing, /type, kubernetes.io/ssh-auth, /data/ssh-privatekey]
  - [Missing, /type, kubernetes.io/service-account-token, /metadata/annotations]
updates:
  - {new: {/type: Opaque, /data/password: b3RoZXI=}}
  - {new: {/type: kubernetes.io/basic-auth}, field: type}
  - {old: {/type: example.com/token}, new: {}, field: type}
  - {old: {/immutable: true}, new: {/immutable: true, /data: {}, /stringData: {password: secret}}}
  - {old: {/immutable: true, /stringData: {user: a}}, new: {/immutable: true}}
  - {old: {/immutable: true}, new: {/immutable: true, /data/password: b3RoZXI=}, field: data}
---
object:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
accepted:
  - {/spec/storageClassName: ""}
refused:
  - [Missing, /spec/accessModes, []]
  - [Invalid, /spec/accessModes/0, RWO]
  - [Invalid, /spec/resources/requests/storage, 0]
updates:
  - {new: {/spec/resources/requests/storage: 2048Mi, /spec/volumeMode: Filesystem}}
  - {new: {/spec/storageClassName: fast, /spec/volumeName: disk}}
  - {new: {/spec/resources/requests/storage: 1Gi}, field: spec.resources.requests.storage}
  - {new: {/spec/accessModes: [ReadWriteMany]}, field: spec.accessModes}
  - {old: {/spec/storageClassName: fast}, new: {/spec/storageClassName: slow}, field: spec.storageClassName}
  - {old: {/spec/storageClassName: fast}, new: {}, field: spec.storageClassName}
  - {old: {/spec/volumeName: disk}, new: {}, field: spec.volumeName}
---
object:
  apiVersion: v1
  kind: PersistentVolume
  metadata: {name: disk}
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}
refused:
  - [Missing, /spec/hostPath, null, /spec]
updates:
  - {new: {/spec/capacity/storage: 2Gi, /spec/hostPath/type: ""}}
  - {new: {/spec/hostPath/path: /other}, field: spec.hostPath}
  - {new: {/spec/volumeMode: Block}, field: spec.volumeMode}
---
object:
  apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: fast}
  provisioner: example.com/disk
  parameters: {type: ssd}
refused:
  - [Invalid, /reclaimPolicy, Recycle]
updates:
  - {new: {/reclaimPolicy: Delete, /volumeBindingMode: Immediate, /allowVolumeExpansion: true}}
  - {new: {/parameters/type: hdd}, field: parameters}
  - {new: {/provisioner: example.com/other}, field: provisioner}
  - {new: {/reclaimPolicy: Retain}, field: reclaimPolicy}
  - {new: {/volumeBindingMode: WaitForFirstConsumer}, field: volumeBindingMode}
---
object:
  apiVersion: storage.k8s.io/v1
  kind: CSIDriver
  metadata: {name: disk.example.com}
  spec: {podInfoOnMount: true}
refused:
  - [Invalid, /metadata/name, Disk.example.com]
updates:
  - {new: {/spec/attachRequired: true, /spec/podInfoOnMount: false}}
  - {new: {/spec/attachRequired: false}, field: spec.attachRequired}
  - {new: {/spec/volumeLifecycleModes: [Ephemeral]}, field: spec.volumeLifecycleModes}
