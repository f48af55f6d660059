FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
WORKDIR /src
COPY . .
RUN make package

FROM debian:12-slim
RUN --mount=type=bind,from=build,source=/src/build,target=/build \
    apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /build/spillway_*.deb \
    && rm -rf /var/lib/apt/lists/*
EXPOSE 9544
ENTRYPOINT ["spillway"]
CMD ["run", "--host", "--host-root", "/host", "--listen", ":9544"]
