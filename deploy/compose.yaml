# Two daemons on an NVIDIA GPU, behind HAProxy with TLS. docs/team.md has the steps.
# For a CPU, set BACKEND to cpu and remove `deploy`.
name: ghostfill

x-daemon: &daemon
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      BACKEND: cuda
  # One volume, so that the daemons share the keys, the model and the log.
  volumes:
    - data:/data
  environment:
    GHOSTFILL_MODEL: ${GHOSTFILL_MODEL:-qwen2.5-coder-1.5b}
  restart: unless-stopped
  deploy:
    resources:
      reservations:
        devices:
          - { driver: nvidia, count: 1, capabilities: [gpu] }

services:
  one: *daemon
  two: *daemon

  proxy:
    image: haproxy:3.2
    environment:
      GHOSTFILL_LISTEN: ":8443"
      GHOSTFILL_CERTIFICATE: /run/secrets/certificate
      GHOSTFILL_ONE: one:8012
      GHOSTFILL_TWO: two:8012
      GHOSTFILL_ADMIN: /var/lib/haproxy/admin.sock
    ports:
      - "443:8443"
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    secrets:
      - certificate
    depends_on: [one, two]
    restart: unless-stopped

secrets:
  # The certificate chain and its private key, in one file.
  certificate:
    file: ./certificate.pem

volumes:
  data:
