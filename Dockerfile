FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 switchproof \
    && install --directory --owner switchproof --mode 700 /data
COPY --from=build /src/target/dist/switchproof /usr/local/bin/
USER switchproof
ENV SWITCHPROOF_LISTEN=0.0.0.0:8080 \
    SWITCHPROOF_PUBLIC_URL=http://localhost:8080 \
    SWITCHPROOF_DATA_DIR=/data
# It holds secret.key, even when the data is in PostgreSQL.
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["switchproof"]
CMD ["serve"]
