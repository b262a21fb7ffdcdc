name: macos
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: python3 -m venv "$RUNNER_TEMP/venv"
      - run: '"$RUNNER_TEMP/venv/bin/pip" install pytest pytest-xdist jsonschema cryptography pyyaml'
      - run: make test-portable WERROR=1 PYTHON="$RUNNER_TEMP/venv/bin/python"
