"""Opens a file in Rerun's headless viewer, for bench.viewers. It runs in Rerun's environment.

Usage: rerun_worker.py MCAP_FILE UNIX_TIME_S SCREENSHOT_PNG

It prints what the views report as undrawable.
"""

import sys
import time
from pathlib import Path

import rerun

RENDER_DELAY_S = 2.0


def main() -> None:
    mcap_path, time_s, screenshot_path = sys.argv[1:]
    viewer = rerun.Viewer.spawn(
        headless=True,
        hide_welcome_screen=True,
        executable_path=str(Path(sys.executable).with_name("rerun")),
        extra_args=["--window-size", "1200x700"],
    )
    try:
        viewer.open(mcap_path)
        time.sleep(RENDER_DELAY_S)
        viewer.set_time("message_log_time", timestamp=float(time_s), play_state="paused")
        time.sleep(RENDER_DELAY_S)
        viewer.save_screenshot(screenshot_path)
        for view in viewer.get_state().views:
            for report in view.reports:
                print(report)
    finally:
        viewer.quit()


if __name__ == "__main__":
    main()
