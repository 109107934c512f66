"""Between facesr's own types and the gRPC API's, for the server and the client alike."""

from typing import Any

import grpc
from google.protobuf import json_format
from google.protobuf.message import Message
from pydantic import BaseModel

from facesr.core import errors
from facesr.core.records import Face, FaceDetails, SourceRecord
from facesr.v1 import faces_pb2 as pb

MAX_MESSAGE_BYTES = 16 * 2**20
CODECS = {pb.CODEC_H264: "h264", pb.CODEC_H265: "hevc", pb.CODEC_JPEG: "mjpeg"}
"""With FFmpeg's names."""
STATUS: dict[type[errors.FacesrError], grpc.StatusCode] = {
    errors.LimitError: grpc.StatusCode.OUT_OF_RANGE,
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.SettingsError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.AccessError: grpc.StatusCode.UNAUTHENTICATED,
    errors.BusyError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.StalledError: grpc.StatusCode.DEADLINE_EXCEEDED,
}


def status_of(error: BaseException) -> grpc.StatusCode:
    return next((code for kind, code in STATUS.items() if isinstance(error, kind)), grpc.StatusCode.INTERNAL)


def error_of(code: grpc.StatusCode, message: str) -> errors.FacesrError:
    return next((kind for kind, its in STATUS.items() if its == code), errors.FacesrError)(message)


def fields_of(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def fields_for(record: BaseModel) -> dict[str, Any]:
    return record.model_dump(exclude_none=True)


def face_message(face: Face) -> pb.Face:
    fields: dict[str, Any] = vars(face) | {"details": fields_for(face.details)}
    return pb.Face(**fields)


def face_of(message: pb.Face) -> Face:
    details = FaceDetails.model_validate(fields_of(message.details))
    pictures = message.original, message.fused, message.restored or None
    return Face(message.number, message.track, message.final, details, *pictures)


def source_of(message: pb.Source) -> SourceRecord:
    return SourceRecord.model_validate(fields_of(message) | {"files": list(message.files) or None})
