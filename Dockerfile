FROM python:3.13-slim

ENV PATH=/opt/treeserve/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/treeserve \
    TREESERVE_DATA_DIR=/var/lib/treeserve \
    TREESERVE_HOST=0.0.0.0

RUN --mount=target=/source,rw \
    python -m venv /opt/treeserve \
    && pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --system --uid 10001 treeserve \
    && install --directory --owner treeserve "$NUMBA_CACHE_DIR" "$TREESERVE_DATA_DIR"

USER 10001
# Compiled for this machine's processor. On another kind, the first start compiles again.
RUN python -c "import ensembles; ensembles.warm_up(training=True)"

VOLUME /var/lib/treeserve
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=3m \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health/ready')"]
ENTRYPOINT ["treeserve"]
CMD ["serve"]
