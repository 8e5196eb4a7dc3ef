"""Assembles the service from a config."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from edge.commands import CommandSource
from edge.config import Config
from edge.decision.state_machine import DecisionStateMachine
from edge.devices.button import open_button
from edge.devices.camera import Camera
from edge.devices.camera_factory import open_camera
from edge.devices.microphone import Microphone
from edge.devices.microphone_factory import open_microphone
from edge.devices.speaker import Speaker
from edge.errors import DeviceError, SetupError
from edge.fieldlog.recorder import LogRecorder
from edge.messages.control import EventHandler
from edge.messages.events import ButtonOffEvent, ServiceReadyEvent, VoiceOffEvent
from edge.messages.inputs import KeyPress
from edge.service.audio_cues import select_cue
from edge.service.event_bus import EventBus
from edge.service.frame_buffer import FrameBuffer
from edge.service.manual_drive_monitor import ManualDriveMonitor
from edge.service.perception import PerceptionModels
from edge.service.service import InputQueue, Service, ServiceComponents
from edge.service.supervision import Supervisor
from edge.service.systemd import notify_systemd
from edge.service.worker import Worker
from edge.service.workers.bridge import BridgeWorker
from edge.service.workers.camera import CameraWorker
from edge.service.workers.perception import PerceptionWorker
from edge.service.workers.recognition import RecognitionWorker
from edge.service.workers.speech import SpeechWorker
from firmware_bridge.events import Event


@contextlib.contextmanager
def open_service(
    config: Config,
    *,
    event_handler: EventHandler,
    camera_factory: Callable[[], Camera] | None = None,
    microphone_factory: Callable[[], Microphone] | None = None,
    wait_for_devices: bool = False,
    is_simulated: bool = False,
) -> Iterator[Service]:
    """Load the models, open the devices and start the workers. Leaving the block closes them.

    Args:
        event_handler: Receives every event, in a thread of its own.
        camera_factory: Replaces the camera that the config names.
        microphone_factory: Replaces the microphone that the config names.
        wait_for_devices: Report a missing camera or base as a fault and keep trying, instead of
            raising DeviceError.
        is_simulated: The port in the config belongs to a simulated base, as in the demo.

    Raises:
        InputError, SetupError: The config or a model cannot be used.
    """
    is_simulated = is_simulated or config.base.is_simulated
    input_queue = InputQueue()
    submit = input_queue.put
    with contextlib.ExitStack() as stack:
        # The stack closes these in reverse, so the log still gets the bus's last events.
        recorder = stack.enter_context(contextlib.closing(LogRecorder(config, submit)))
        event_bus = stack.enter_context(contextlib.closing(EventBus()))
        event_bus.subscribe("log", recorder.record_event)
        event_bus.subscribe("output", event_handler)

        manual_drive_monitor = ManualDriveMonitor(config, recorder)
        bridge = BridgeWorker(config, submit, retry_on_failure=wait_for_devices)
        stack.callback(bridge.close)
        perception_models = PerceptionModels(config)
        frame_buffer = FrameBuffer()
        camera = CameraWorker(
            config,
            camera_factory or partial(open_camera, config.camera),
            submit,
            frame_buffer,
            retry_on_failure=wait_for_devices,
        )
        stack.callback(camera.close)
        perception = PerceptionWorker(
            models=perception_models,
            camera_worker=camera,
            frame_buffer=frame_buffer,
            submit=submit,
            recorder=recorder,
        )
        stack.callback(perception.close)
        workers: list[Worker] = [bridge, camera, perception]

        # The robot works without voice, sounds and the button.
        speech = None
        if voice_workers := _open_voice_workers(config, microphone_factory, input_queue, recorder):
            _, speech = voice_workers
            for voice_worker in voice_workers:
                stack.callback(voice_worker.close)
            workers += voice_workers
        if config.voice.sounds:
            speaker = stack.enter_context(contextlib.closing(Speaker(config.voice.speaker)))
            event_bus.subscribe("sounds", partial(_queue_event_cue, speaker))
        if config.button.pin is not None:
            _open_button(config.button.pin, input_queue, stack)

        hfov_deg = camera.camera_model.usable_hfov_deg
        recorder.start(hfov_deg=hfov_deg, is_camera_live=camera.is_live)
        if bridge.device and not wait_for_devices:
            submit(bridge.device.wait_until_ready())
        components = ServiceComponents(
            input_queue=input_queue,
            decision=DecisionStateMachine(
                config, hfov_deg=hfov_deg, has_live_camera=camera.is_live
            ),
            event_bus=event_bus,
            recorder=recorder,
            bridge=bridge,
            perception=perception,
            speech=speech,
            manual_drive_monitor=manual_drive_monitor,
            supervisor=Supervisor(workers, recorder),
        )
        service = Service(config, components, is_simulated=is_simulated)
        submit(
            ServiceReadyEvent(
                driver=config.base.driver,
                method=config.pointing.method,
                has_voice=service.has_voice,
                is_simulated=is_simulated,
            )
        )
        for worker in workers:
            worker.start()
        notify_systemd("READY=1")
        stack.callback(notify_systemd, "STOPPING=1")
        yield service


def _open_voice_workers(
    config: Config,
    microphone_factory: Callable[[], Microphone] | None,
    input_queue: InputQueue,
    recorder: LogRecorder,
) -> tuple[RecognitionWorker, SpeechWorker] | None:
    if not config.voice.enabled:
        return None
    microphone_factory = microphone_factory or partial(open_microphone, config.voice)
    try:
        recognition = RecognitionWorker(
            config.voice, submit=input_queue.put, publish_event=input_queue.put, recorder=recorder
        )
        speech = SpeechWorker(config.voice, microphone_factory, input_queue.put, recognition)
    except SetupError as error:
        message = f"{error}. Until then, press Enter or send SIGUSR1 to go"
        input_queue.put(VoiceOffEvent(message=message))
        return None
    return recognition, speech


def _open_button(pin: int, input_queue: InputQueue, stack: contextlib.ExitStack) -> None:
    try:
        button = open_button(pin, lambda: input_queue.put(KeyPress(source=CommandSource.BUTTON)))
    except (SetupError, DeviceError) as error:
        input_queue.put(ButtonOffEvent(message=str(error)))
    else:
        stack.callback(button.close)


def _queue_event_cue(speaker: Speaker, event: Event) -> None:
    if cue := select_cue(event):
        speaker.queue_cue(cue)
