# BASE is any Debian image whose python3 is 3.11 or newer.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*

FROM python AS build
WORKDIR /source
COPY requirements.lock .
RUN python3 -m venv /opt/densitas \
    && /opt/densitas/bin/pip install --no-cache-dir --no-deps --requirement requirements.lock
COPY . .
RUN /opt/densitas/bin/pip install --no-cache-dir --no-deps .

FROM python
COPY --from=build /opt/densitas /opt/densitas
# `docker run --user` and OpenShift run it as another user, in group 0. Anyone may read the compiled code.
RUN useradd --uid 10001 --user-group --no-create-home densitas \
    && install --directory --owner densitas --group 0 --mode 770 /data \
    && install --directory --owner densitas --group densitas --mode 755 /var/cache/densitas
ENV PATH=/opt/densitas/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/densitas/numba \
    MPLCONFIGDIR=/var/cache/densitas/matplotlib \
    DENSITAS_DATA_DIR=/data \
    DENSITAS_HOST=0.0.0.0 \
    DENSITAS_PORT=8000
USER 10001:10001
# The cache stays writable: compiled code is particular to a processor, and is made again on another.
RUN python -c "import matplotlib.font_manager; from densitas.fitting.pipeline import warm_up; warm_up()"
VOLUME /data
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['DENSITAS_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["densitas", "serve"]
