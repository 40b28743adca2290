imports:
  - path: web-service.jinja

resources:
  - name: docs
    type: web-service.jinja
    properties:
      image: nginx:1.27
      port: 80
      public: true
      env:
        TZ: Europe/Paris
