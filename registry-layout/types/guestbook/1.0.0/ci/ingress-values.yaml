expose:
  kind: ingress
  host: guestbook.example.com
  className: nginx
  tlsSecret: guestbook-tls
