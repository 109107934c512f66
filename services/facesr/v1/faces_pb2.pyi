from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Codec(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CODEC_UNSPECIFIED: _ClassVar[Codec]
    CODEC_H264: _ClassVar[Codec]
    CODEC_H265: _ClassVar[Codec]
    CODEC_JPEG: _ClassVar[Codec]
CODEC_UNSPECIFIED: Codec
CODEC_H264: Codec
CODEC_H265: Codec
CODEC_JPEG: Codec

class StreamCameraRequest(_message.Message):
    __slots__ = ("open", "packet", "chunk")
    OPEN_FIELD_NUMBER: _ClassVar[int]
    PACKET_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    open: Open
    packet: Packet
    chunk: bytes
    def __init__(self, open: _Optional[_Union[Open, _Mapping]] = ..., packet: _Optional[_Union[Packet, _Mapping]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class Open(_message.Message):
    __slots__ = ("name", "live", "packets", "container", "stills", "options", "resume", "faces_before", "tracks_before", "camera_reconnected")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    PACKETS_FIELD_NUMBER: _ClassVar[int]
    CONTAINER_FIELD_NUMBER: _ClassVar[int]
    STILLS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    FACES_BEFORE_FIELD_NUMBER: _ClassVar[int]
    TRACKS_BEFORE_FIELD_NUMBER: _ClassVar[int]
    CAMERA_RECONNECTED_FIELD_NUMBER: _ClassVar[int]
    name: str
    live: bool
    packets: Packets
    container: Container
    stills: Stills
    options: Options
    resume: Resume
    faces_before: int
    tracks_before: int
    camera_reconnected: bool
    def __init__(self, name: _Optional[str] = ..., live: _Optional[bool] = ..., packets: _Optional[_Union[Packets, _Mapping]] = ..., container: _Optional[_Union[Container, _Mapping]] = ..., stills: _Optional[_Union[Stills, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., resume: _Optional[_Union[Resume, _Mapping]] = ..., faces_before: _Optional[int] = ..., tracks_before: _Optional[int] = ..., camera_reconnected: _Optional[bool] = ...) -> None: ...

class Packets(_message.Message):
    __slots__ = ("codec", "extradata", "ticks_per_s", "pixel_aspect")
    CODEC_FIELD_NUMBER: _ClassVar[int]
    EXTRADATA_FIELD_NUMBER: _ClassVar[int]
    TICKS_PER_S_FIELD_NUMBER: _ClassVar[int]
    PIXEL_ASPECT_FIELD_NUMBER: _ClassVar[int]
    codec: Codec
    extradata: bytes
    ticks_per_s: int
    pixel_aspect: float
    def __init__(self, codec: _Optional[_Union[Codec, str]] = ..., extradata: _Optional[bytes] = ..., ticks_per_s: _Optional[int] = ..., pixel_aspect: _Optional[float] = ...) -> None: ...

class Container(_message.Message):
    __slots__ = ("size",)
    SIZE_FIELD_NUMBER: _ClassVar[int]
    size: int
    def __init__(self, size: _Optional[int] = ...) -> None: ...

class Stills(_message.Message):
    __slots__ = ("files",)
    class File(_message.Message):
        __slots__ = ("name", "size")
        NAME_FIELD_NUMBER: _ClassVar[int]
        SIZE_FIELD_NUMBER: _ClassVar[int]
        name: str
        size: int
        def __init__(self, name: _Optional[str] = ..., size: _Optional[int] = ...) -> None: ...
    FILES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[Stills.File]
    def __init__(self, files: _Optional[_Iterable[_Union[Stills.File, _Mapping]]] = ...) -> None: ...

class Options(_message.Message):
    __slots__ = ("fps", "pixel_aspect", "max_seconds", "looks_per_s", "min_score", "min_face_px", "start_s", "end_s")
    FPS_FIELD_NUMBER: _ClassVar[int]
    PIXEL_ASPECT_FIELD_NUMBER: _ClassVar[int]
    MAX_SECONDS_FIELD_NUMBER: _ClassVar[int]
    LOOKS_PER_S_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    MIN_FACE_PX_FIELD_NUMBER: _ClassVar[int]
    START_S_FIELD_NUMBER: _ClassVar[int]
    END_S_FIELD_NUMBER: _ClassVar[int]
    fps: float
    pixel_aspect: float
    max_seconds: float
    looks_per_s: float
    min_score: float
    min_face_px: float
    start_s: float
    end_s: float
    def __init__(self, fps: _Optional[float] = ..., pixel_aspect: _Optional[float] = ..., max_seconds: _Optional[float] = ..., looks_per_s: _Optional[float] = ..., min_score: _Optional[float] = ..., min_face_px: _Optional[float] = ..., start_s: _Optional[float] = ..., end_s: _Optional[float] = ...) -> None: ...

class Packet(_message.Message):
    __slots__ = ("data", "pts", "keyframe", "skipped")
    DATA_FIELD_NUMBER: _ClassVar[int]
    PTS_FIELD_NUMBER: _ClassVar[int]
    KEYFRAME_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    pts: int
    keyframe: bool
    skipped: int
    def __init__(self, data: _Optional[bytes] = ..., pts: _Optional[int] = ..., keyframe: _Optional[bool] = ..., skipped: _Optional[int] = ...) -> None: ...

class StreamCameraResponse(_message.Message):
    __slots__ = ("provenance", "track", "face", "ack", "doubtful")
    PROVENANCE_FIELD_NUMBER: _ClassVar[int]
    TRACK_FIELD_NUMBER: _ClassVar[int]
    FACE_FIELD_NUMBER: _ClassVar[int]
    ACK_FIELD_NUMBER: _ClassVar[int]
    DOUBTFUL_FIELD_NUMBER: _ClassVar[int]
    provenance: Provenance
    track: TrackEvent
    face: Face
    ack: Ack
    doubtful: Face
    def __init__(self, provenance: _Optional[_Union[Provenance, _Mapping]] = ..., track: _Optional[_Union[TrackEvent, _Mapping]] = ..., face: _Optional[_Union[Face, _Mapping]] = ..., ack: _Optional[_Union[Ack, _Mapping]] = ..., doubtful: _Optional[_Union[Face, _Mapping]] = ...) -> None: ...

class Provenance(_message.Message):
    __slots__ = ("software", "models", "settings", "method")
    class SoftwareEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SOFTWARE_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    software: _containers.ScalarMap[str, str]
    models: _containers.RepeatedCompositeFieldContainer[Model]
    settings: _struct_pb2.Struct
    method: int
    def __init__(self, software: _Optional[_Mapping[str, str]] = ..., models: _Optional[_Iterable[_Union[Model, _Mapping]]] = ..., settings: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., method: _Optional[int] = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ("name", "role", "sha256", "runtime", "processor", "trained_on", "terms")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_FIELD_NUMBER: _ClassVar[int]
    PROCESSOR_FIELD_NUMBER: _ClassVar[int]
    TRAINED_ON_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    name: str
    role: str
    sha256: str
    runtime: str
    processor: str
    trained_on: str
    terms: str
    def __init__(self, name: _Optional[str] = ..., role: _Optional[str] = ..., sha256: _Optional[str] = ..., runtime: _Optional[str] = ..., processor: _Optional[str] = ..., trained_on: _Optional[str] = ..., terms: _Optional[str] = ...) -> None: ...

class TrackEvent(_message.Message):
    __slots__ = ("kind", "track", "time_s", "box")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[TrackEvent.Kind]
        KIND_STARTED: _ClassVar[TrackEvent.Kind]
        KIND_ENDED: _ClassVar[TrackEvent.Kind]
    KIND_UNSPECIFIED: TrackEvent.Kind
    KIND_STARTED: TrackEvent.Kind
    KIND_ENDED: TrackEvent.Kind
    KIND_FIELD_NUMBER: _ClassVar[int]
    TRACK_FIELD_NUMBER: _ClassVar[int]
    TIME_S_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    kind: TrackEvent.Kind
    track: int
    time_s: float
    box: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, kind: _Optional[_Union[TrackEvent.Kind, str]] = ..., track: _Optional[int] = ..., time_s: _Optional[float] = ..., box: _Optional[_Iterable[float]] = ...) -> None: ...

class Face(_message.Message):
    __slots__ = ("number", "track", "final", "details", "original", "fused", "restored")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    TRACK_FIELD_NUMBER: _ClassVar[int]
    FINAL_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_FIELD_NUMBER: _ClassVar[int]
    FUSED_FIELD_NUMBER: _ClassVar[int]
    RESTORED_FIELD_NUMBER: _ClassVar[int]
    number: int
    track: int
    final: bool
    details: FaceDetails
    original: bytes
    fused: bytes
    restored: bytes
    def __init__(self, number: _Optional[int] = ..., track: _Optional[int] = ..., final: _Optional[bool] = ..., details: _Optional[_Union[FaceDetails, _Mapping]] = ..., original: _Optional[bytes] = ..., fused: _Optional[bytes] = ..., restored: _Optional[bytes] = ...) -> None: ...

class FaceDetails(_message.Message):
    __slots__ = ("first_time_s", "last_time_s", "anchor", "size_px", "score", "quality", "padded", "frames", "not_restored", "fidelity_db", "first_seen", "last_seen", "absences", "doubtful")
    FIRST_TIME_S_FIELD_NUMBER: _ClassVar[int]
    LAST_TIME_S_FIELD_NUMBER: _ClassVar[int]
    ANCHOR_FIELD_NUMBER: _ClassVar[int]
    SIZE_PX_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    PADDED_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    NOT_RESTORED_FIELD_NUMBER: _ClassVar[int]
    FIDELITY_DB_FIELD_NUMBER: _ClassVar[int]
    FIRST_SEEN_FIELD_NUMBER: _ClassVar[int]
    LAST_SEEN_FIELD_NUMBER: _ClassVar[int]
    ABSENCES_FIELD_NUMBER: _ClassVar[int]
    DOUBTFUL_FIELD_NUMBER: _ClassVar[int]
    first_time_s: float
    last_time_s: float
    anchor: int
    size_px: float
    score: float
    quality: float
    padded: bool
    frames: _containers.RepeatedCompositeFieldContainer[Frame]
    not_restored: str
    fidelity_db: float
    first_seen: Observation
    last_seen: Observation
    absences: _containers.RepeatedCompositeFieldContainer[Absence]
    doubtful: bool
    def __init__(self, first_time_s: _Optional[float] = ..., last_time_s: _Optional[float] = ..., anchor: _Optional[int] = ..., size_px: _Optional[float] = ..., score: _Optional[float] = ..., quality: _Optional[float] = ..., padded: _Optional[bool] = ..., frames: _Optional[_Iterable[_Union[Frame, _Mapping]]] = ..., not_restored: _Optional[str] = ..., fidelity_db: _Optional[float] = ..., first_seen: _Optional[_Union[Observation, _Mapping]] = ..., last_seen: _Optional[_Union[Observation, _Mapping]] = ..., absences: _Optional[_Iterable[_Union[Absence, _Mapping]]] = ..., doubtful: _Optional[bool] = ...) -> None: ...

class Absence(_message.Message):
    __slots__ = ("from_time_s", "to_time_s")
    FROM_TIME_S_FIELD_NUMBER: _ClassVar[int]
    TO_TIME_S_FIELD_NUMBER: _ClassVar[int]
    from_time_s: float
    to_time_s: float
    def __init__(self, from_time_s: _Optional[float] = ..., to_time_s: _Optional[float] = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ("index", "field", "box")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    index: int
    field: int
    box: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, index: _Optional[int] = ..., field: _Optional[int] = ..., box: _Optional[_Iterable[float]] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("index", "field", "time_s", "box", "crop", "fit", "agreement")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    TIME_S_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    CROP_FIELD_NUMBER: _ClassVar[int]
    FIT_FIELD_NUMBER: _ClassVar[int]
    AGREEMENT_FIELD_NUMBER: _ClassVar[int]
    index: int
    field: int
    time_s: float
    box: _containers.RepeatedScalarFieldContainer[float]
    crop: _containers.RepeatedScalarFieldContainer[int]
    fit: float
    agreement: float
    def __init__(self, index: _Optional[int] = ..., field: _Optional[int] = ..., time_s: _Optional[float] = ..., box: _Optional[_Iterable[float]] = ..., crop: _Optional[_Iterable[int]] = ..., fit: _Optional[float] = ..., agreement: _Optional[float] = ...) -> None: ...

class Ack(_message.Message):
    __slots__ = ("source", "resume", "expected_frames")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    source: Source
    resume: Resume
    expected_frames: int
    def __init__(self, source: _Optional[_Union[Source, _Mapping]] = ..., resume: _Optional[_Union[Resume, _Mapping]] = ..., expected_frames: _Optional[int] = ...) -> None: ...

class Resume(_message.Message):
    __slots__ = ("packet", "frames", "start_time_s", "time_s", "clock_s", "dropped_packets", "shed_looks")
    PACKET_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    START_TIME_S_FIELD_NUMBER: _ClassVar[int]
    TIME_S_FIELD_NUMBER: _ClassVar[int]
    CLOCK_S_FIELD_NUMBER: _ClassVar[int]
    DROPPED_PACKETS_FIELD_NUMBER: _ClassVar[int]
    SHED_LOOKS_FIELD_NUMBER: _ClassVar[int]
    packet: int
    frames: int
    start_time_s: float
    time_s: float
    clock_s: float
    dropped_packets: int
    shed_looks: int
    def __init__(self, packet: _Optional[int] = ..., frames: _Optional[int] = ..., start_time_s: _Optional[float] = ..., time_s: _Optional[float] = ..., clock_s: _Optional[float] = ..., dropped_packets: _Optional[int] = ..., shed_looks: _Optional[int] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ("name", "kind", "sha256", "files", "codec", "width", "height", "rotation", "flipped", "exif_orientation", "pixel_aspect", "interlaced", "start_time_s", "assumed_fps", "frames", "duration_s", "timestamp_jumps", "undecoded_packets", "damaged_frames", "dropped_packets", "shed_looks", "ended_early", "reconnections")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    CODEC_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    ROTATION_FIELD_NUMBER: _ClassVar[int]
    FLIPPED_FIELD_NUMBER: _ClassVar[int]
    EXIF_ORIENTATION_FIELD_NUMBER: _ClassVar[int]
    PIXEL_ASPECT_FIELD_NUMBER: _ClassVar[int]
    INTERLACED_FIELD_NUMBER: _ClassVar[int]
    START_TIME_S_FIELD_NUMBER: _ClassVar[int]
    ASSUMED_FPS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    DURATION_S_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_JUMPS_FIELD_NUMBER: _ClassVar[int]
    UNDECODED_PACKETS_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    DROPPED_PACKETS_FIELD_NUMBER: _ClassVar[int]
    SHED_LOOKS_FIELD_NUMBER: _ClassVar[int]
    ENDED_EARLY_FIELD_NUMBER: _ClassVar[int]
    RECONNECTIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: str
    sha256: str
    files: _containers.RepeatedScalarFieldContainer[str]
    codec: str
    width: int
    height: int
    rotation: int
    flipped: bool
    exif_orientation: int
    pixel_aspect: float
    interlaced: bool
    start_time_s: float
    assumed_fps: float
    frames: int
    duration_s: float
    timestamp_jumps: int
    undecoded_packets: int
    damaged_frames: int
    dropped_packets: int
    shed_looks: int
    ended_early: str
    reconnections: int
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[str] = ..., sha256: _Optional[str] = ..., files: _Optional[_Iterable[str]] = ..., codec: _Optional[str] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., rotation: _Optional[int] = ..., flipped: _Optional[bool] = ..., exif_orientation: _Optional[int] = ..., pixel_aspect: _Optional[float] = ..., interlaced: _Optional[bool] = ..., start_time_s: _Optional[float] = ..., assumed_fps: _Optional[float] = ..., frames: _Optional[int] = ..., duration_s: _Optional[float] = ..., timestamp_jumps: _Optional[int] = ..., undecoded_packets: _Optional[int] = ..., damaged_frames: _Optional[int] = ..., dropped_packets: _Optional[int] = ..., shed_looks: _Optional[int] = ..., ended_early: _Optional[str] = ..., reconnections: _Optional[int] = ...) -> None: ...

class RestoreBurstRequest(_message.Message):
    __slots__ = ("frames", "anchor")
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    ANCHOR_FIELD_NUMBER: _ClassVar[int]
    frames: _containers.RepeatedScalarFieldContainer[bytes]
    anchor: int
    def __init__(self, frames: _Optional[_Iterable[bytes]] = ..., anchor: _Optional[int] = ...) -> None: ...

class RestoreBurstResponse(_message.Message):
    __slots__ = ("fused", "restored", "used", "model", "not_restored", "fidelity_db")
    FUSED_FIELD_NUMBER: _ClassVar[int]
    RESTORED_FIELD_NUMBER: _ClassVar[int]
    USED_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NOT_RESTORED_FIELD_NUMBER: _ClassVar[int]
    FIDELITY_DB_FIELD_NUMBER: _ClassVar[int]
    fused: bytes
    restored: bytes
    used: _containers.RepeatedScalarFieldContainer[int]
    model: Model
    not_restored: str
    fidelity_db: float
    def __init__(self, fused: _Optional[bytes] = ..., restored: _Optional[bytes] = ..., used: _Optional[_Iterable[int]] = ..., model: _Optional[_Union[Model, _Mapping]] = ..., not_restored: _Optional[str] = ..., fidelity_db: _Optional[float] = ...) -> None: ...
