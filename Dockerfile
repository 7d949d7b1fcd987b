FROM python:3.13-slim AS build
WORKDIR /src
RUN python -m venv /opt/kubevitals
COPY requirements.txt .
RUN /opt/kubevitals/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/kubevitals/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home kubevitals && install -d -o kubevitals -m 700 /data
COPY --from=build /opt/kubevitals /opt/kubevitals
ENV PATH=/opt/kubevitals/bin:$PATH KUBEVITALS_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
EXPOSE 8000
ENTRYPOINT ["kubevitals"]
CMD ["web", "--host=0.0.0.0"]
