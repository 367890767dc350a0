FROM python:3.11-slim

RUN --mount=target=/source,rw pip install --no-cache-dir /source

# numba keeps its compiled kernels here, whichever user runs the container.
ENV NUMBA_CACHE_DIR=/var/cache/fdt
RUN install -d -m 1777 "$NUMBA_CACHE_DIR" && useradd --uid 1000 --create-home fdt
USER fdt
WORKDIR /data
ENTRYPOINT ["fdt"]
