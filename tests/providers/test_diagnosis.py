import json
import time
from email.utils import formatdate

import pytest
from axiom.providers import faults
from axiom.providers.diagnosis import diagnose
from axiom.providers.endpoint import Endpoint
from axiom.providers.vendors import VENDORS
from hypothesis import given
from hypothesis import strategies as st

ENDPOINT = Endpoint(VENDORS["openai"], VENDORS["openai"].address, "model")
anything = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["error", "message", "code", "detail"]), inner),
)


@given(st.integers(200, 599), st.text() | anything.map(json.dumps), st.none() | st.text())
def test_any_response_gives_one_short_line(status, body, retry_after):
    message = str(diagnose(ENDPOINT, status, body, retry_after))
    assert len(message.splitlines()) == 1
    assert len(message) < 500


def test_the_wait_is_read_as_seconds_as_a_date_or_from_the_words():
    assert diagnose(ENDPOINT, 429, "", "7").asked_wait == 7
    assert 30 < diagnose(ENDPOINT, 429, "", formatdate(time.time() + 90, usegmt=True)).asked_wait <= 90
    assert diagnose(ENDPOINT, 429, '{"error": {"details": [{"retryDelay": "21s"}]}}').asked_wait == 21
    assert diagnose(ENDPOINT, 429, "Please try again in 250ms.", "soon").asked_wait == 0.25


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, "This model's maximum context length is 8192 tokens."),
        (400, '{"error":{"type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8192}}'),
        (429, "Request too large for model on tokens per min (TPM): Limit 8192, Requested 9000."),
    ],
)
def test_the_real_window_is_read_from_an_overflow(status, body):
    assert diagnose(ENDPOINT, status, body).window == 8192


def test_only_a_gateways_own_failure_is_worth_another_try():
    passing = [isinstance(diagnose(ENDPOINT, status, "<html>"), faults.Transient) for status in (200, 403, 502)]
    assert passing == [False, False, True]
