# An image for GitLab and other runners. It has a shell, which their jobs need, and no entry point.
FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY . /source
WORKDIR /source
RUN make install-static STATIC_NEWEST=1 DESTDIR=/staged

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /staged /
CMD ["statefix", "--help"]
