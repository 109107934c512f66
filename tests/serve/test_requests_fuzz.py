"""Whatever a client sends, the service answers in time, with no 5xx or INTERNAL, and stays small."""

import pytest
import schemathesis
from calls import ending, packet_requests, raw_call
from google.protobuf.descriptor import FieldDescriptor
from grpc import StatusCode
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from loadtest.cameras import Clip
from loadtest.faults import job_in, submit
from loadtest.processes import wait_for

SCALARS = {
    FieldDescriptor.CPPTYPE_BOOL: st.booleans(),
    FieldDescriptor.CPPTYPE_DOUBLE: st.floats() | st.floats(0, 4),
    FieldDescriptor.CPPTYPE_ENUM: st.integers(0, 5),
    FieldDescriptor.CPPTYPE_INT64: st.integers(-(2**63), 2**63 - 1),
    FieldDescriptor.CPPTYPE_UINT32: st.integers(0, 2**32 - 1),
    FieldDescriptor.CPPTYPE_UINT64: st.integers(0, 2**64 - 1),
}


@pytest.fixture(autouse=True)
def unharmed(service):
    before_mb = service.memory_mb()
    yield
    wait_for(lambda: service.metric("cameras") == 0, "streams to end")
    assert service.metric("errors_total") == 0
    assert "Traceback" not in service.log.read_text()
    assert service.memory_mb() < before_mb + 1000


def change_a_field(data, message):
    field = data.draw(st.sampled_from(list(message.DESCRIPTOR.fields)))
    if field.message_type:
        inner = getattr(message, field.name)
        change_a_field(data, inner.add() if field.is_repeated else inner)
    else:
        text = st.binary(max_size=40) if field.type == field.TYPE_BYTES else st.text(max_size=8)
        setattr(message, field.name, data.draw(SCALARS.get(field.cpp_type, text)))


@given(data=st.data())
def test_stream_messages(service, clip, data):
    requests = list(packet_requests(Clip(clip)))[:9]
    for _ in range(data.draw(st.integers(1, 3))):
        request = requests[data.draw(st.just(0) | st.integers(0, 8))]
        part = getattr(request, request.WhichOneof("content"))
        change_a_field(data, request if isinstance(part, bytes) or not data.draw(st.integers(0, 9)) else part)

    with raw_call(service, requests, timeout=30) as call:
        ending(call)

    assert call.code() in (StatusCode.OK, StatusCode.INVALID_ARGUMENT, StatusCode.OUT_OF_RANGE), (
        call.details()
    )


def test_the_openapi_spec(subtests, service, clip):
    """Most requests name a real job, or they would all end at "no such job"."""
    job = submit(service, clip)
    job_in(service, job, "done")
    real = {"job_id": job.rpartition("/")[2], "face_id": "1-001"}
    spec = schemathesis.openapi.from_dict(service.http.get("/openapi.json").json())
    operations = sorted((it.ok() for it in spec.get_all_operations()), key=lambda it: it.method == "delete")

    @settings(max_examples=settings().max_examples // 4, suppress_health_check=list(HealthCheck))
    @given(data=st.data())
    def fuzz(operation, data):
        mode = data.draw(st.sampled_from(list(schemathesis.GenerationMode)))
        case = data.draw(operation.as_strategy(generation_mode=mode) | operation.as_strategy())
        if data.draw(st.integers(0, 4)):
            case.path_parameters = {name: real.get(name, it) for name, it in case.path_parameters.items()}
        checks = [not_a_server_error, response_schema_conformance]
        case.call_and_validate(
            str(service.http.base_url),
            headers={"Authorization": service.authorization},
            checks=checks,
            timeout=30,
        )

    for operation in operations:
        with subtests.test(operation.label):
            fuzz(operation)
