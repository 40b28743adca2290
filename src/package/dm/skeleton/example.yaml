imports:
  - path: @NAME@.jinja

resources:
  - name: example
    type: @NAME@.jinja
    properties:
      greeting: Welcome
