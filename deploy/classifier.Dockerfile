FROM python:3.14-slim
WORKDIR /src
COPY . .
RUN pip install --no-cache-dir ".[train]" && useradd --create-home --uid 10001 classifier
USER classifier
WORKDIR /home/classifier
# A volume that is mounted here takes this folder's owner.
RUN mkdir .cache
EXPOSE 8001
ENTRYPOINT ["python", "/src/deploy/classifier.py", "--host", "0.0.0.0"]
