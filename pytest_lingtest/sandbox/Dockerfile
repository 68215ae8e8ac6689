# The image of the sandbox. It holds no code of ours: that arrives with each run.
FROM python:3.12-slim
RUN pip install --no-cache-dir pytest==9.2.0 httpx==0.29.0 requests==2.34.2 allure-pytest==2.16.2
USER 65534:65534
WORKDIR /tmp
