"""These tests run the real frameworks, with scripted models, on the installed wheel: see scripts/test-agents."""

import os

import pytest

# This comes before any framework is imported, so that none of them reports to its makers or fetches anything.
os.environ.update(
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
    LANGSMITH_TRACING="false",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
)


@pytest.fixture
def anyio_backend():
    return "asyncio"
