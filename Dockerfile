FROM python:3.11-slim AS build
RUN pip install --no-cache-dir 'uv>=0.9'
ENV UV_PROJECT_ENVIRONMENT=/opt/jurat UV_PYTHON_DOWNLOADS=never UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# The dependencies first, so that a change to Jurat alone builds quickly.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.11-slim
# A new volume takes its owner from this folder.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data jurat \
    && install --directory --owner jurat --group jurat --mode 700 /data
COPY --from=build /opt/jurat /opt/jurat
ENV PATH=/opt/jurat/bin:$PATH JURAT_HOME=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
EXPOSE 8000
CMD ["jurat", "serve", "--host", "0.0.0.0", "--port", "8000"]
