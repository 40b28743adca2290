FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out && strip /out/bin/charthouse

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git libnss-wrapper openssh-client tini \
    && rm -rf /var/lib/apt/lists/*
# Any user may write /data, and read a repository that another has mounted at /registry.
RUN groupadd --gid 10001 charthouse \
    && useradd --uid 10001 --gid 10001 --no-log-init charthouse \
    && install -d /home/charthouse /registry \
    && install -d -m 1777 /data \
    && git config --system safe.directory /registry
COPY ci/image/ssh /usr/local/bin/ssh
COPY --from=build /out/bin/charthouse /usr/local/bin/charthouse
COPY LICENSE /usr/share/doc/charthouse/LICENSE

ENV HOME=/home/charthouse CHARTHOUSE_LISTEN=0.0.0.0:8080 CHARTHOUSE_DATA=/data
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /registry
VOLUME /data
EXPOSE 8080
# A fetch that is cut off leaves git's helpers behind, and only an init reaps them.
ENTRYPOINT ["tini", "--", "charthouse"]
CMD ["serve"]
