# From the top of the checkout: docker build -f deploy/container/Dockerfile -t capstan .
FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -buildvcs=auto -ldflags='-s -w' -o /out/capstan ./cmd/capstan

# An agent's tasks run in this image, so it has a shell and the usual tools.
FROM debian:bookworm-slim
# A task runs as its submitter, who needs an account here. The first admin, ops, has one.
RUN useradd --uid 7400 --user-group --no-create-home --home-dir /var/lib/capstan --shell /usr/sbin/nologin capstan \
    && useradd --uid 7401 --user-group --create-home ops \
    && install -d -o capstan -g capstan -m 700 /var/lib/capstan \
    && install -d -m 711 /var/lib/capstan-agent
COPY --from=build /out/capstan /usr/local/bin/capstan
USER 7400:7400
EXPOSE 7400 7401 7401/udp 7402 7402/udp 7443 7480
ENTRYPOINT ["capstan"]
CMD ["--help"]
