"""Fixtures for every folder's tests of video."""

import cameras
import pytest


@pytest.fixture(scope="session")
def ffmpeg():
    if not cameras.FFMPEG:
        pytest.skip("the ffmpeg program is not installed")
    return cameras.FFMPEG


@pytest.fixture
def rtsp_server(ffmpeg, tmp_path):
    if not cameras.MEDIAMTX:
        pytest.skip("MediaMTX is not installed: scripts/test takes it from conda-forge, with micromamba")
    with cameras.RtspServer(tmp_path) as server:
        yield server
