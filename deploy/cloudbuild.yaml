# Builds the image with Cloud Build. docs/deploy.md has the command.
steps:
  - name: gcr.io/cloud-builders/docker
    args: [build, "--build-arg=VERSION=${_VERSION}", "--tag=${_IMAGE}", .]
images: ["${_IMAGE}"]
substitutions:
  _VERSION: dev
