import json
import math
import socket

import pytest
from axiom.core.errors import AxiomError
from axiom.mcp_endpoint.framing import Framer
from hypothesis import given
from hypothesis import strategies as st
from support.outside import ask_bridge, bridge_answer, busy_for


def lab(blender, code, **more):
    answer, has_nul = ask_bridge(
        blender.bridge_port, json.dumps({"type": "execute", "code": code, **more}).encode() + b"\0"
    )
    assert has_nul
    return answer


def community(blender, command, **params):
    answer, has_nul = ask_bridge(blender.bridge_port, {"type": command, "params": params})
    assert not has_nul
    return answer


def test_blender_labs_protocol(blender):
    assert lab(blender, "print('é'); result['n'] = 2") == {"status": "ok", "result": {"n": 2}, "stdout": "é\n"}
    assert lab(blender, "result = {'it': bpy.data.objects['Cube']}", strict_json=False)["result"] == {"it": "Cube"}
    assert "JSON" in lab(blender, "result = {'it': bpy.data.objects['Cube']}", strict_json=True)["message"]
    assert "ZeroDivisionError" in lab(blender, "tools.delete_objects('Cube'); 1 / 0")["message"]
    assert lab(blender, "import socket")["status"] == lab(blender, 5)["status"] == "error"
    assert lab(blender, "result = {'kept': 'Cube' in bpy.data.objects}")["result"] == {"kept": True}


def test_the_communitys_protocol(blender):
    made = community(blender, "create_object", type="CUBE", name="Crate", location=[9, 0, 1], rotation=[0, 0, 90])
    assert (made["status"], made["result"]["name"]) == ("success", "Crate")
    info = community(blender, "get_object_info", name="Crate")["result"]
    assert (info["rotation"][2], info["world_bounding_box"][0], info["mesh"]["polygons"]) == (
        math.pi / 2,
        [8, -1, 0],
        6,
    )
    scene = community(blender, "get_scene_info")["result"]
    assert (scene["name"], scene["object_count"], scene["materials_count"] > 0) == (
        "Scene",
        len(scene["objects"]),
        True,
    )
    assert community(blender, "execute_code", code="print('x' * 50_000)")["result"]["result"] == "x" * 50_000 + "\n"
    assert "'Crate'" in community(blender, "get_object_info", name="Crat")["message"]
    assert "no tool" in community(blender, "get_telemetry_consent")["message"]


def test_a_connection_takes_requests_in_pieces_and_answers_after_it_is_half_closed(blender):
    with socket.create_connection(("127.0.0.1", blender.bridge_port), timeout=60) as connection:
        for byte in '{"type": "execute_code", "params": {"code": "print(\\"木\\")"}}'.encode():
            connection.sendall(bytes([byte]))
        assert bridge_answer(connection)[0]["result"]["result"] == "木\n"
        connection.sendall(json.dumps({"type": "execute_code", "params": {"code": busy_for(0.2)}}).encode())
        connection.shutdown(socket.SHUT_WR)
        assert bridge_answer(connection)[0]["status"] == "success"


@pytest.mark.parametrize(
    ("request_bytes", "mentions", "has_nul"),
    [
        (b'{"type": oops}', "not valid JSON", False),
        (b'{"type": "\xff"}', "not valid JSON", False),
        (b'{"type": "execute", "code": "x\0', "not valid JSON", True),
        (b'{"type": 5}', '"type"', False),
        (b'{"type": "get_scene", "params": []}', '"params"', False),
        (b'{"a":' * 5_000, "nested", False),
        (b'{"type": "execute", "code": "' + b"#" * 11 * 2**20 + b'"}\0', "10 MiB", True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_a_clear_answer(blender, request_bytes, mentions, has_nul):
    answer, ended = ask_bridge(blender.bridge_port, request_bytes)
    assert (answer["status"], mentions in answer["message"], ended) == ("error", True, has_nul)


def test_a_web_page_cannot_drive_it(blender):
    body = b'\0{"type": "execute", "code": "tools.delete_objects(\'Cube\')"}\0'
    head = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n\r\n"
    assert ask_bridge(blender.bridge_port, head + body)[0]["status"] == "error"
    assert community(blender, "get_object_info", name="Cube")["status"] == "success"


values = st.recursive(
    st.text() | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)


def framed(stream, size):
    framer, found = Framer(), []
    for start in range(0, len(stream), size):
        framer.unread += stream[start : start + size]
        found += iter(framer.next_object, None)
    return found


@given(
    st.lists(st.dictionaries(st.text(), values, max_size=3), max_size=3),
    st.sampled_from(["", "\0", "\r\n"]),
    st.integers(1, 9),
)
@pytest.mark.full
def test_objects_are_found_however_the_stream_is_cut(objects, between, size):
    stream = between.join(json.dumps(entry, ensure_ascii=False) for entry in objects).encode()
    assert [json.loads(text) for text in framed(stream, size)] == objects


@given(st.text('{}[]"\\\0 a'), st.integers(1, 9))
def test_junk_is_treated_alike_however_it_is_cut(junk, size):
    def outcome(size):
        try:
            return framed(b"{" + junk.encode(), size)
        except AxiomError as error:
            return str(error)

    assert outcome(size) == outcome(1_000)
