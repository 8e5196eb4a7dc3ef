"""The lidars' protocols, on real recordings, the manual's frame, and corrupt bytes."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.lidar import rplidar
from firmware_bridge.lidar.config import NO_LIDAR
from firmware_bridge.lidar.ld06 import POINTS_PER_FRAME, Ld06Decoder
from firmware_bridge.lidar.mount import mount_sweep
from firmware_bridge.lidar.rplidar import NodeParser
from firmware_bridge.lidar.sweep_assembler import SweepAssembler
from firmware_bridge.simulated.lidar_devices import Ld06, RplidarA1

MANUAL_FRAME = bytes.fromhex(
    "542C6808AB7EE000E4DC00E2D900E5D500E3D300E4D000E9CD00E4CA00E2C700E9C500E5C200E5C000E5BE823A1A50"
)
LD06_BYTES_PER_TICK = 705
TICK_S = 0.04
PARSER_FACTORIES = {
    "ld06": lambda: Ld06Decoder().decode_measurements,
    "rplidar": lambda: NodeParser().parse_nodes,
}


def compute_true_ranges_m(angles_rad):
    return 2 + np.cos(angles_rad) + 0.5 * np.sin(angles_rad)


def record_stream(protocol_name):
    if protocol_name == "ld06":
        return Ld06(compute_true_ranges_m).run_for(0.5)
    device = RplidarA1(compute_true_ranges_m)
    device.run_for(0.5, rplidar.SCAN_REQUEST)
    return device.run_for(1)


STREAMS = {name: record_stream(name) for name in PARSER_FACTORIES}


def parse_in_chunks(parse, data, chunk_size):
    chunks = [parse(data[i : i + chunk_size]) for i in range(0, len(data) + 1, chunk_size)]
    return [np.concatenate(column) for column in zip(*chunks, strict=True)]


def assemble_sweeps(parse, data, chunk_size=LD06_BYTES_PER_TICK):
    assembler = SweepAssembler()
    return [
        sweep
        for number, offset in enumerate(range(0, len(data), chunk_size))
        for sweep in assembler.add_measurements(
            parse(data[offset : offset + chunk_size]), number * TICK_S
        )
    ]


def test_ld06_manual_frame_has_its_documented_values():
    angles_rad, ranges_m = Ld06Decoder().decode_measurements(MANUAL_FRAME)
    assert np.degrees(angles_rad[[0, -1]]) == pytest.approx([-324.27, -334.70])
    assert ranges_m[[0, 1, -1]] == pytest.approx([0.224, 0.220, 0.192])


def test_ld06_frame_with_any_flipped_bit_is_dropped():
    for bit_index in range(8 * len(MANUAL_FRAME)):
        frame = bytearray(MANUAL_FRAME)
        frame[bit_index // 8] ^= 1 << bit_index % 8
        measurements = Ld06Decoder().decode_measurements(bytes(frame) + MANUAL_FRAME)
        assert len(measurements.ranges_m) == POINTS_PER_FRAME


def test_rplidar_node_has_the_layout_of_the_sdk():
    # Quality 15 without the start flag, 90 + index degrees clockwise, and 1234.5 mm.
    data = b"".join(
        bytes([15 << 2 | 2]) + ((90 + index) * 64 << 1 | 1).to_bytes(2, "little") + b"\x4a\x13"
        for index in range(13)
    )
    angles_rad, ranges_m = NodeParser().parse_nodes(data)
    assert (math.degrees(*angles_rad), *ranges_m) == pytest.approx((-90, 1.2345))


@pytest.mark.parametrize(
    ("name", "frame_count", "sweep_count"),
    [("long", 8441, 221), ("short", 863, 22), ("damaged", 0, 0)],
)
def test_real_ld06_recording_gives_its_frames(real_data, name, frame_count, sweep_count):
    data = (real_data / f"lidar/ld06/{name}.bin").read_bytes()
    _, ranges_m = parse_in_chunks(Ld06Decoder().decode_measurements, data, 4096)
    assert len(ranges_m) == frame_count * POINTS_PER_FRAME
    sweeps = assemble_sweeps(Ld06Decoder().decode_measurements, data)
    assert len(sweeps) == sweep_count
    assert all(mount_sweep(sweep, NO_LIDAR, 0.17).is_sector_visible(0) for sweep in sweeps)


@pytest.mark.parametrize("protocol_name", PARSER_FACTORIES)
@pytest.mark.parametrize("chunk_size", [1, 46, 47, 1000])
def test_chunking_does_not_change_the_measurements(protocol_name, chunk_size):
    data = STREAMS[protocol_name][3:1000]
    expected = PARSER_FACTORIES[protocol_name]()(data)
    actual = parse_in_chunks(PARSER_FACTORIES[protocol_name](), data, chunk_size)
    assert len(expected.ranges_m) > 150
    assert np.array_equal(actual, expected)


@pytest.mark.parametrize("protocol_name", PARSER_FACTORIES)
@given(st.lists(st.binary(max_size=200), max_size=5))
def test_parser_recovers_after_arbitrary_bytes(protocol_name, chunks):
    parse = PARSER_FACTORIES[protocol_name]()
    for chunk in chunks:
        parse(chunk)
    angles_rad, ranges_m = parse(STREAMS[protocol_name][:2000])
    assert len(ranges_m) > 380
    assert ranges_m[-300:] == pytest.approx(compute_true_ranges_m(angles_rad[-300:]), abs=0.005)


@pytest.mark.parametrize("protocol_name", PARSER_FACTORIES)
def test_noise_and_constant_bytes_give_no_sweep(protocol_name):
    noise = random.Random(0).randbytes(200_000)
    patterns = [b"\x00", b"\x01", b"\x55", b"\xfd", b"\x54\x2c", MANUAL_FRAME]
    for data in [noise, *(pattern * (10_000 // len(pattern)) for pattern in patterns)]:
        assert assemble_sweeps(PARSER_FACTORIES[protocol_name](), data, 4096) == []


@pytest.mark.parametrize("protocol_name", PARSER_FACTORIES)
def test_mutated_stream_gives_few_wrong_measurements(protocol_name):
    rng = random.Random(0)
    wrong_count = 0
    mutation_count = 400
    for _ in range(mutation_count):
        data = STREAMS[protocol_name][:1500]
        index = rng.randrange(len(data))
        data = data[:index] + rng.randbytes(rng.randrange(9)) + data[index + rng.randrange(9) :]
        angles_rad, ranges_m = PARSER_FACTORIES[protocol_name]()(data)
        assert len(ranges_m) > 260
        wrong_count += np.sum(np.abs(ranges_m - compute_true_ranges_m(angles_rad)) > 0.05)
    # Without a checksum, a change of only an RPLIDAR's range bytes is undetectable.
    assert wrong_count < 0.1 * mutation_count


def test_revolution_with_a_lost_sector_is_discarded():
    data = STREAMS["ld06"]
    complete_count = len(assemble_sweeps(Ld06Decoder().decode_measurements, data))
    gapped = data[:3000] + data[3000 + 4 * len(MANUAL_FRAME) :]
    assert len(assemble_sweeps(Ld06Decoder().decode_measurements, gapped)) == complete_count - 1
