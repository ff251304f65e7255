ARG BASE=docker.io/library/debian:13-slim

# The same package as on a server, from the same locked dependencies and build tools.
FROM ${BASE} AS build
COPY . /source
RUN /source/scripts/build-deb /package

FROM ${BASE}
RUN groupadd --gid 8894 deciban && \
    useradd --uid 8894 --gid 8894 --home-dir /var/lib/deciban --shell /usr/sbin/nologin deciban && \
    install -d -o deciban -g deciban -m 700 /var/lib/deciban && \
    install -d -o deciban -g deciban /run/deciban
RUN --mount=from=build,source=/package,target=/package \
    apt-get update && \
    apt-get install -y --no-install-recommends \
        systemd-standalone-sysusers systemd-standalone-tmpfiles /package/deciban_*.deb && \
    rm -rf /var/lib/apt/lists/*
USER 8894:8894
VOLUME /var/lib/deciban
EXPOSE 8894 9894
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m \
    CMD ["deciban", "probe", "--health", "--milter", "inet:127.0.0.1:8894"]
ENTRYPOINT ["deciban"]
CMD ["serve", "--milter", "inet:0.0.0.0:8894", "--metrics", "0.0.0.0:9894"]
