"""The serial cable between the host and a simulated board, with fault injection."""

from collections.abc import Callable

from firmware_bridge.simulated.board import Board

CORRUPTION_PROBABILITY = 0.15
TRUNCATION_PROBABILITY = 0.5  # Of a corruption. The other corruptions insert noise.
MAX_NOISE_SIZE = 12

type ByteFilter = Callable[[bytes], bytes]


class Cable:
    """Passes each direction's bytes through a filter.

    Set a filter to `drop_bytes` or `corrupt_bytes` to inject a fault, and to `bytes` to repair it.

    Attributes:
        is_plugged_in: Read by whatever stands for the host's port.
    """

    def __init__(self, board: Board) -> None:
        self.board = board
        self.is_plugged_in = True
        self.to_host_filter: ByteFilter = bytes
        self.to_board_filter: ByteFilter = bytes

    def run_step(self, host_bytes: bytes) -> bytes:
        """Deliver `host_bytes`, run the board for one step, and return what reaches the host."""
        self.board.receive_bytes(self.to_board_filter(host_bytes))
        return self.to_host_filter(self.board.run_step())

    def drop_bytes(self, data: bytes) -> bytes:
        """Deliver nothing, as a broken wire does."""
        return b""

    def corrupt_bytes(self, data: bytes) -> bytes:
        """With CORRUPTION_PROBABILITY, truncate `data` or insert random bytes into it."""
        rng = self.board.chassis.rng
        if not data or rng.random() > CORRUPTION_PROBABILITY:
            return data
        index = rng.randrange(len(data))
        if rng.random() < TRUNCATION_PROBABILITY:
            return data[:index]
        return data[:index] + rng.randbytes(rng.randint(1, MAX_NOISE_SIZE)) + data[index:]
