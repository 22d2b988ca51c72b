FROM python:3.13-slim

ENV PATH=/opt/treeserve/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/treeserve \
    XDG_CACHE_HOME=/var/lib/treeserve/.cache \
    TREESERVE_DATA_DIR=/var/lib/treeserve \
    TREESERVE_HOST=0.0.0.0

# Group 0 may write the data too, because that is the group of any other user that a container is run as.
RUN --mount=type=bind,target=/source,rw \
    python -m venv /opt/treeserve \
    && pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --system --uid 10001 treeserve \
    && install --directory --owner treeserve "$NUMBA_CACHE_DIR" \
    && install --directory --owner treeserve --group 0 --mode 775 "$TREESERVE_DATA_DIR"

USER 10001
# This compiles the engine for the processor that builds the image. On another kind, the first start compiles
# it again, into XDG_CACHE_HOME if NUMBA_CACHE_DIR is read-only.
RUN python -c "import ensembles; ensembles.warm_up(training=True)"

# Where /tmp is read-only, Python and SQLite keep their temporary files in the working directory.
WORKDIR /var/lib/treeserve
VOLUME /var/lib/treeserve
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=3m CMD ["python", "-P", "-m", "app.operations.probe"]
ENTRYPOINT ["treeserve"]
CMD ["serve"]
