# From the repository's root: docker build -f config/Dockerfile -t agent-latency-exporter .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked \
    && cp target/release/agent-latency-exporter /agent-latency-exporter \
    && mkdir /data

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /agent-latency-exporter /usr/local/bin/
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
# The default, loopback, cannot be reached from outside a container.
ENV AGENT_LATENCY_OTLP__GRPC_ADDRESS=0.0.0.0:4317 \
    AGENT_LATENCY_OTLP__HTTP_ADDRESS=0.0.0.0:4318 \
    AGENT_LATENCY_WEB__LISTEN_ADDRESS=0.0.0.0:4319 \
    AGENT_LATENCY_STORAGE__PATH=/data
VOLUME /data
EXPOSE 4317 4318 4319
ENTRYPOINT ["/usr/local/bin/agent-latency-exporter"]
CMD ["serve"]
