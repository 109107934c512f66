# From the repository's root: docker build -f deploy/docker/service.Dockerfile -t facesr:0.6.0 .
# Every node of a Ray cluster needs the same Python and Ray. Ray's version is in constraints.txt.
FROM python:3.14.8-slim-trixie AS build
WORKDIR /source
COPY . .
RUN python3.14 -m venv /opt/facesr
RUN /opt/facesr/bin/pip install --no-cache-dir --constraint constraints.txt '.[serve]'
# Even with usage reports off, Ray probes cloud metadata addresses unless it finds this file in HOME.
RUN mkdir /opt/facesr/home && echo '{}' > /opt/facesr/home/ray_bootstrap_config.yaml

FROM python:3.14.8-slim-trixie
COPY --from=build /opt/facesr /opt/facesr
# KubeRay may start Ray from a login shell, which resets PATH.
RUN ln -s /opt/facesr/bin/ray /opt/facesr/bin/facesr /usr/local/bin/ \
    && useradd --uid 1000 --home-dir /opt/facesr/home facesr \
    && install --directory --owner 1000 --mode 700 /data
ENV PATH=/opt/facesr/bin:$PATH HOME=/opt/facesr/home FACESR_STORE=/data
USER 1000
EXPOSE 8000 9000
ENTRYPOINT ["facesr"]
# It refuses to start without FACESR_TOKENS.
CMD ["serve", "--host", "0.0.0.0"]
