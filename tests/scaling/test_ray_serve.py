"""`foveal-ray serve` on two nodes."""

import contextlib
import json
import os
import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cameras import HOST, free_port
from scaling import ONE_CORE_EACH, parsed, pid_of, single_process, without_workers
from serve_client import Client

pytestmark = pytest.mark.slow
QUEUE, MOST_BYTES = 16, 300_000


def listening_addresses(port):
    rows = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()]
    return {row[1].partition(":")[0] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"}


def check_answers(run, client, photos):
    """Gives a result."""
    photos[2].write_bytes(photos[2].read_bytes()[:99])
    expected = parsed(single_process("detect", "toy.onnx", *photos, "--batch", "4")) * 3
    with ThreadPoolExecutor(len(expected)) as pool:

        def with_the_bad_one_in_a_batch():
            responses = list(pool.map(client.post, photos * 3))
            assert [response.status for response in responses] == [200, 200, 422, 200, 200] * 3
            assert without_workers([json.loads(response.text) for response in responses]) == expected
            return any(int(response.headers["X-Foveal-Batch"]) > 1 for response in responses[2::5]) and responses

        return json.loads(run.until(with_the_bad_one_in_a_batch, "requests share a batch")[0].text)


def check_refusals(client, image):
    assert client.ask("POST", "/", image.ljust(MOST_BYTES, b"\0")).status == 200
    assert client.ask("POST", "/", image.ljust(MOST_BYTES + 1, b"\0")).status == 413
    assert client.ask("POST", "/", iter([image[:99], image[99:]])).status == 200
    with contextlib.closing(client.connect()) as endless:  # it is answered although it never ends
        chunk = b"%x\r\n%s\r\n" % (MOST_BYTES // 2, bytes(MOST_BYTES // 2))
        endless.request("POST", "/", chunk * 3, {"Transfer-Encoding": "chunked"})
        assert client.answer(endless).status == 413
    assert client.ask("POST", "/", b"").status == 422
    assert client.ask("POST", "/", image, **{"Content-Type": "multipart/form-data; boundary=x"}).status == 415
    assert (client.ask("GET", "/").status, client.ask("POST", "/other", image).status) == (405, 404)


def check_queue(run, client, image):
    uploads = [client.begin_upload(image) for _ in range(QUEUE)]
    run.until(lambda: client.figure("requests") == QUEUE, "the queue is full")
    refused = client.ask("POST", "/", image)
    assert refused.status == 503 and refused.headers["Retry-After"] and b"the queue is full" in refused.text
    uploads.pop().close()
    for upload in uploads:
        upload.send(image[-1:])
    assert all(client.answer(upload).status == 200 for upload in uploads)
    run.until(lambda: client.figure("requests") == 0, "a client that left gives up its place")


def test_requests(on_cluster, photos):
    client, image = Client(), photos[0].read_bytes()
    limits = "--port", client.port, "--queue", QUEUE, "--max-bytes", MOST_BYTES, "--batch", 4
    run = on_cluster("serve", "toy.onnx", *limits, *ONE_CORE_EACH)
    run.until(lambda: client.figure("workers") == 2 and "ready at" in run.stderr, "it is ready")
    assert listening_addresses(client.port) == {f"{struct.unpack('=I', socket.inet_aton(HOST))[0]:08X}"}
    result = check_answers(run, client, photos)
    check_refusals(client, image)
    check_queue(run, client, image)

    os.kill(pid_of(result), signal.SIGKILL)
    statuses = [client.post(photos[0]).status for _ in range(10)]
    assert set(statuses) <= {200, 503} and statuses[-1] == 200

    upload = client.begin_upload(image)
    run.until(lambda: client.figure("requests") == 1, "it has the request")
    run.process.terminate()
    run.until(lambda: client.ready().status == 503, "it takes no more")
    upload.send(image[-1:])
    assert client.answer(upload).status == 200
    run.finish()
    assert not listening_addresses(client.port)


def test_it_is_ready_only_once_a_worker_is_warm(cluster, on_cluster, photos):
    """No node has room for the worker until one is added."""
    client = Client()
    run = on_cluster("serve", "toy.onnx", "--port", client.port, "--device", "cpu", "--workers", 1, "--threads", 2)
    run.until(lambda: (response := client.ready()) and response.status == 503, "it answers")
    assert client.post(photos[0]).status == 503 and "ready at" not in run.stderr
    assert "runs on this cluster already" in on_cluster("serve", "toy.onnx", "--port", free_port()).finish(2).stderr

    node = cluster.add_node(num_cpus=2)
    try:
        run.until(lambda: client.ready().status == 200, "it is ready")
        assert client.post(photos[0]).status == 200
        run.press_ctrl_c()
        run.finish()
    finally:
        cluster.remove_node(node, gently=True)


def test_a_port_that_is_taken(on_cluster):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on {HOST}:{port}" in on_cluster("serve", "toy.onnx", "--port", port).finish(1).stderr
