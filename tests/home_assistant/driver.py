"""Runs inside Home Assistant's own Python: loads automations into its engine and plays events against mock devices.

It reads a list of jobs as JSON from standard input and prints their results. Time is virtual, and nothing listens or
connects: only automations, scripts and timers are set up.
"""

import asyncio
import contextlib
import datetime
import json
import logging
import selectors
import sys
import tempfile
import time
from pathlib import Path

MONDAY = datetime.datetime(2030, 1, 7, tzinfo=datetime.UTC).timestamp()
MOST_CALLS = 400
STATES = {
    "turn_on": "on",
    "turn_off": "off",
    "open_cover": "open",
    "close_cover": "closed",
    "lock": "locked",
    "unlock": "unlocked",
}
DOMAINS = ("light", "switch", "fan", "input_boolean", "input_select", "cover", "lock", "notify")


class Clock(selectors.DefaultSelector):
    """Jumps to the next timer instead of waiting for it, except while a thread is at work."""

    now = 0.0
    epoch = MONDAY
    running = False

    def select(self, timeout=None):
        if not Clock.running or timeout is None:
            return super().select(timeout if Clock.running else 0.001)
        Clock.now += timeout
        return super().select(0)


class Loop(asyncio.SelectorEventLoop):
    def time(self):
        return Clock.now


def wall_time():
    return Clock.epoch + Clock.now


def wall_date(zone=datetime.UTC):
    return datetime.datetime.fromtimestamp(wall_time(), zone or datetime.UTC)


time.time = wall_time
from homeassistant.util import dt  # noqa: E402

dt.utcnow = dt.now = wall_date
from homeassistant import bootstrap, config_entries, core, loader  # noqa: E402
from homeassistant.components.automation import config as automation_config  # noqa: E402
from homeassistant.setup import async_setup_component  # noqa: E402
from homeassistant.util import yaml  # noqa: E402


async def run(job, folder):
    Clock.running = False
    Clock.epoch = MONDAY + job.get("time", 0) - Clock.now
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    began, calls = Clock.now, []

    @core.callback
    def device(call):
        for entity in (
            call.data.get("entity_id", ())
            if not isinstance(call.data.get("entity_id"), str)
            else [call.data["entity_id"]]
        ):
            before = hass.states.get(entity)
            state = (
                STATES.get(call.service)
                or call.data.get("option")
                or ("off" if before and before.state == "on" else "on")
            )
            if len(calls) < MOST_CALLS:
                calls.append([round(Clock.now - began), entity, state])
                put(entity, state)

    def attributes(entity, state):
        """What the triggers and conditions that are named for their purpose look at."""
        kind = job.get("classes", {}).get(entity)
        return kind and {"device_class": kind, "is_closed": state == "closed", "supported_features": 63}

    def put(entity, state):
        before = hass.states.get(entity)
        hass.states.async_set(entity, state, attributes(entity, state))
        for cause, value, target, reading in job.get("physics", ()):
            if (cause, value) == (entity, state) and before and before.state != state:
                hass.states.async_set(target, reading)

    for domain in DOMAINS:
        for service in (*STATES, "toggle", "select_option", "phone"):
            hass.services.async_register(domain, service, device)
    for entity, state in job.get("start", {}).items():
        put(entity, state)
    Path(folder, "automations.yaml").write_text(job["yaml"], encoding="utf-8")
    config = await hass.async_add_executor_job(yaml.load_yaml, Path(folder, "automations.yaml"))
    config = config if isinstance(config, dict) else {"automation": config}
    checked = (await automation_config.async_validate_config(hass, config))["automation"]
    errors = [each.validation_error for each in checked if each.validation_error]
    if "moves" in job:
        hass.set_state(core.CoreState.running)
        for domain in ("timer", "script", "automation"):
            assert domain not in config or await async_setup_component(hass, domain, config)
        await hass.async_block_till_done()
        Clock.running = True
        for moment, kind, *what in job["moves"]:
            await asyncio.sleep(max(began + moment - Clock.now, 0.001))
            if kind == "set":
                put(*what)
            elif kind == "event":
                hass.bus.async_fire(*what)
        await asyncio.sleep(0.9)
    Clock.running = False
    result = {"loaded": len(checked), "errors": errors, "calls": list(calls)}
    for task in asyncio.all_tasks() - {asyncio.current_task()}:
        task.cancel()
    return result


def main():
    logging.disable(logging.CRITICAL)
    results = []
    for job in json.load(sys.stdin):
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(Loop(Clock())) as loop:
            results.append(loop.run_until_complete(run(job, folder)))
    json.dump(results, sys.stdout)


main()
