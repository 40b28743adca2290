# The values that the recorded cases see.
text: hello world
empty: ""
count: 3
zero: 0
ratio: 1.5
million: 1000000
flag: true
unset: false
names: [b, a, c]
mixed: [1, two, null, true, [x], {k: v}]
none: []
image: {repository: nginx, tag: "1.25", pull: {policy: Always}}
blank: {}
ports: [{name: http, port: 80}, {name: https, port: 443}]
