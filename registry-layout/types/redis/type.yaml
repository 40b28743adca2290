owners: [platform-team]
yanked:
  1.0.3: Loses its data when the pod restarts, because the volume is mounted at /var/lib/redis while Redis writes to /data.
