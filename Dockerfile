FROM python:3.14-slim AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY service service
COPY models models
COPY clients clients
RUN python -m venv /opt/foveate && /opt/foveate/bin/pip install --no-cache-dir .

FROM python:3.14-slim
COPY --from=build /opt/foveate /opt/foveate
# Inside a container, loopback is out of reach of a published port.
ENV PATH=/opt/foveate/bin:$PATH FOVEATE_HOST=0.0.0.0 FOVEATE_PORT=8000
# `docker stop` kills after 10 s, and clients must be told before that.
ENV FOVEATE_SHUTDOWN_TIMEOUT=8
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s \
    CMD ["python", "-c", "import httpx2, os; httpx2.get(f'http://127.0.0.1:{os.environ[\"FOVEATE_PORT\"]}/healthz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["foveate"]
CMD ["serve"]
