# Debian 12 has the Python that deciban needs, and a libmilter that workers can share a socket with.
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
    build-essential ca-certificates libmilter-dev python3-dev python3-venv
COPY scripts/requirements.txt /source/
RUN python3 -m venv /opt/deciban && \
    /opt/deciban/bin/pip install --no-cache-dir --require-hashes -r /source/requirements.txt
COPY pyproject.toml setup.py README.md /source/
COPY milter /source/milter
RUN /opt/deciban/bin/pip install --no-cache-dir --no-deps /source

FROM ${BASE}
RUN apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates libmilter1.0.1 python3 && \
    rm -rf /var/lib/apt/lists/* && \
    groupadd --gid 8894 deciban && \
    useradd --uid 8894 --gid 8894 --home-dir /var/lib/deciban --shell /usr/sbin/nologin deciban && \
    install -d -o deciban -g deciban -m 700 /var/lib/deciban && \
    install -d -o deciban -g deciban /run/deciban
COPY --from=build /opt/deciban /opt/deciban
ENV PATH=/opt/deciban/bin:/usr/local/bin:/usr/bin:/bin
USER 8894:8894
VOLUME /var/lib/deciban
EXPOSE 8894 9894
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m \
    CMD ["deciban", "probe", "--health", "--milter", "inet:127.0.0.1:8894"]
ENTRYPOINT ["deciban"]
CMD ["serve", "--milter", "inet:0.0.0.0:8894", "--metrics", "0.0.0.0:9894"]
