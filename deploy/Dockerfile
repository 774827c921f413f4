# From the repository's root: docker build -f deploy/Dockerfile -t afterturn .
FROM python:3.11-slim AS build
# "[postgres,embeddings]" adds the local embedder.
ARG EXTRAS="[postgres]"
COPY . /source
RUN python -m venv /opt/afterturn \
    && /opt/afterturn/bin/pip install --no-cache-dir -c /source/deploy/constraints.txt "/source${EXTRAS}"

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /var/lib/afterturn --no-create-home --shell /usr/sbin/nologin afterturn \
    && install -d -o afterturn -g afterturn -m 700 /var/lib/afterturn
COPY --from=build /opt/afterturn /opt/afterturn
ENV PATH=/opt/afterturn/bin:$PATH AFTERTURN_HOME=/var/lib/afterturn AFTERTURN_AUTOSTART=0
USER 10001
VOLUME /var/lib/afterturn
EXPOSE 7317
ENTRYPOINT ["afterturn"]
CMD ["up", "--host", "0.0.0.0", "--port", "7317"]
