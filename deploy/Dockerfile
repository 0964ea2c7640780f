# From the top of the checkout: docker build -f deploy/Dockerfile -t sallyport .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-X main.version=${VERSION}" -o /out/sallyport ./cmd/sallyport

FROM debian:bookworm-slim
# No version is pinned: a rebuild has to bring Chromium's security fixes.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates chromium fonts-liberation tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/sallyport --create-home --shell /usr/sbin/nologin sallyport
COPY --from=build /out/sallyport /usr/local/bin/sallyport
COPY deploy/kubernetes/entrypoint.sh /usr/local/bin/sallyport-entrypoint
USER 10001:10001
ENV SALLYPORT_STATE_DIR=/var/lib/sallyport/state
EXPOSE 9222 9223 9224
ENTRYPOINT ["sallyport-entrypoint"]
CMD ["--help"]
