"""Properties of what holds footage on each side of a stream."""

import io
from tempfile import TemporaryFile

from hypothesis import given
from hypothesis import strategies as st

from facesr.client import PacketFeed
from facesr.serve.grpc.chunks import Pipe, Spool
from facesr.serve.grpc.packet_queue import Item, PacketQueue
from facesr.v1 import faces_pb2 as pb

steps = st.lists(st.tuples(st.booleans(), st.floats(0, 3), st.booleans()), max_size=60)


@given(steps)
def test_a_live_queue_stays_short_and_decodable_and_counts_its_drops(steps):
    queue, taken, dropped, now_s = PacketQueue(1, 4, lambda: None), [], 0, 0
    reader = iter(queue)

    for number, (keyframe, gap_s, is_read) in enumerate(steps):
        now_s += gap_s
        dropped += queue.put(Item(b"x", number, None, keyframe, now_s))
        if is_read and len(queue):
            taken.append(next(reader))
    queue.close()
    left = list(reader)

    assert len(taken) + len(left) + dropped == len(steps)
    assert not left or left[-1].arrived_s - left[0].arrived_s <= 4
    numbers = [-1] + [item.number for item in taken + left]
    assert all(
        item.keyframe or item.number == last + 1 for item, last in zip(taken + left, numbers, strict=False)
    )


@given(st.lists(st.booleans(), max_size=40), st.integers(0, 40))
def test_a_feed_resends_from_its_ack_and_counts_what_it_could_not_keep(keyframes, acked):
    acked, feed = min(acked, len(keyframes)), PacketFeed("door", "h264", backlog_bytes=200)
    for number, keyframe in enumerate(keyframes):
        feed.push(bytes(10), number, keyframe)
    feed.close()
    feed.acknowledge(pb.Resume(packet=acked))

    number = acked
    for request in feed.requests(feed.opening(), lambda: False):
        number += request.packet.skipped
        assert request.packet.pts == number
        assert request.packet.keyframe or not request.packet.skipped
        number += 1

    if len(keyframes) - acked <= 20:
        assert number == len(keyframes)


@given(
    st.lists(st.binary(max_size=9), max_size=9), st.lists(st.tuples(st.integers(0, 90), st.integers(1, 30)))
)
def test_a_spool_reads_as_the_file_would(chunks, reads):
    file = io.BytesIO(b"".join(chunks))
    with TemporaryFile() as disk:
        spool = Spool(Pipe(map(Item, chunks)), len(file.getvalue()), disk)

        assert spool.seek(0, io.SEEK_END) == file.seek(0, io.SEEK_END)
        for position, count in reads:
            assert (spool.seek(position), spool.read(count)) == (file.seek(position), file.read(count))
