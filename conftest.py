"""Shared by the tests and by the examples in docstrings."""

import socket

import pytest


@pytest.fixture(scope="session", autouse=True)
def _private_cache_and_no_network(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        patch.setenv("RDN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("no_proxy", "127.0.0.1")
        for service in ("RDN_BIOCONDUCTOR", "RDN_GEO", "RDN_ARRAYEXPRESS"):
            patch.setenv(service, f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        yield
