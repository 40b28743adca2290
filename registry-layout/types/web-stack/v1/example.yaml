imports:
  - path: web-stack.jinja

resources:
  - name: shop
    type: web-stack.jinja
    properties:
      frontendImage: shop-frontend:2.3.0
      apiImage: shop-api:1.8.1
      apiReplicas: 4
