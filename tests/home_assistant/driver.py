"""Runs inside Home Assistant's own Python: validates configurations, and plays events against them in its engine.

It reads a list of jobs as JSON from standard input and prints their results. Helpers, groups, templates, scenes,
scripts and the actions of each domain are the real ones; only the devices are stand-ins. Time is virtual, and nothing
listens or connects.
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
import types
from pathlib import Path

MONDAY = datetime.datetime(2030, 1, 7, tzinfo=datetime.UTC).timestamp()
MOST_CHANGES = 20_000
HELPERS = ("input_boolean", "input_number", "input_select", "input_text", "counter", "timer")
CONFIGURED = (
    *(*HELPERS, "input_button", "schedule", "binary_sensor"),
    *("input_datetime", "sun", "climate"),
    *("group", "template", "scene", "script", "automation"),
)


class Clock(selectors.DefaultSelector):
    """Jumps to the next timer instead of waiting for it, except while a thread is at work."""

    now = 0.0
    epoch = MONDAY
    threads = 0

    def select(self, timeout=None):
        if Clock.threads or timeout is None:
            return super().select(timeout if timeout is None else min(timeout, 0.001))
        Clock.now += timeout
        return super().select(0)


class Loop(asyncio.SelectorEventLoop):
    def time(self):
        return Clock.now

    def run_in_executor(self, *arguments):
        def done(_):
            Clock.threads -= 1

        Clock.threads += 1
        future = super().run_in_executor(*arguments)
        future.add_done_callback(done)
        return future


def wall_time():
    return Clock.epoch + Clock.now


def wall_date(zone=datetime.UTC):
    return datetime.datetime.fromtimestamp(wall_time(), zone or datetime.UTC)


def refuse_network(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise RuntimeError(f"{event} is not allowed here")


sys.addaudithook(refuse_network)
time.time = wall_time
from homeassistant.util import dt  # noqa: E402

dt.utcnow = dt.now = wall_date
from homeassistant import bootstrap, config_entries, core, loader  # noqa: E402
from homeassistant import config as configuration  # noqa: E402
from homeassistant.components import cover, fan, light, lock, switch  # noqa: E402
from homeassistant.components.automation import config as automation_config  # noqa: E402
from homeassistant.components.script import config as script_config  # noqa: E402
from homeassistant.components.timer import entity as timer_entity  # noqa: E402
from homeassistant.helpers import event as events  # noqa: E402
from homeassistant.helpers import restore_state, sun  # noqa: E402
from homeassistant.setup import async_setup_component  # noqa: E402
from homeassistant.util import yaml  # noqa: E402

events.RANDOM_MICROSECOND_MIN = events.RANDOM_MICROSECOND_MAX = 0


class ExactTime(datetime.datetime):
    def replace(self, **_):
        return self


# A timer starts at the last whole second, so it may end up to a second early. That is not modelled.
timer_entity.dt_util = types.SimpleNamespace(
    **vars(dt) | {"utcnow": lambda: ExactTime.fromtimestamp(wall_time(), dt.UTC)}
)


class Device:
    """It answers at once."""

    _attr_should_poll = False

    def __init__(self, entity, state, device_class):
        self.entity_id, self.value, self._attr_device_class = entity, state, device_class

    def put(self, state):
        self.value = state
        self.async_write_ha_state()

    available = property(lambda self: self.value != "unavailable")
    is_on = property(lambda self: {"on": True, "off": False}.get(self.value))


class Switch(Device, switch.SwitchEntity):
    async def async_turn_on(self):
        self.put("on")

    async def async_turn_off(self):
        self.put("off")


class Light(Device, light.LightEntity):
    _attr_color_mode = light.ColorMode.BRIGHTNESS
    _attr_supported_color_modes = frozenset({light.ColorMode.BRIGHTNESS})
    _attr_brightness = 255

    async def async_turn_on(self, brightness=None, **_):
        self._attr_brightness = brightness or (self._attr_brightness if self.is_on else 255)
        self.put("on")

    async def async_turn_off(self, **_):
        self.put("off")


class Fan(Device, fan.FanEntity):
    _attr_supported_features = ~fan.FanEntityFeature.PRESET_MODE
    speed = 100
    percentage = property(lambda self: self.speed if self.is_on else 0)

    async def async_turn_on(self, percentage=None, preset_mode=None):
        await self.async_set_percentage((self.percentage or 100) if percentage is None else percentage)

    async def async_turn_off(self, **_):
        self.put("off")

    async def async_set_percentage(self, percentage):
        self.speed = percentage
        self.put("on" if percentage else "off")


class Cover(Device, cover.CoverEntity):
    is_closed = property(lambda self: {"closed": True, "open": False}.get(self.value))

    async def async_open_cover(self):
        self.put("open")

    async def async_close_cover(self):
        self.put("closed")


class Lock(Device, lock.LockEntity):
    is_locked = property(lambda self: {"locked": True, "unlocked": False}.get(self.value))

    async def async_lock(self):
        self.put("locked")

    async def async_unlock(self):
        self.put("unlocked")


DEVICES = {"switch": Switch, "light": Light, "fan": Fan, "cover": Cover, "lock": Lock}


async def boot(folder):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    return hass


async def load(hass, text):
    path = Path(hass.config.config_dir, "configuration.yaml")
    path.write_text(text, encoding="utf-8")
    config = await hass.async_add_executor_job(yaml.load_yaml, path)
    return config if isinstance(config, dict) else {"automation": config}


async def refusals(hass, text):
    """Why Home Assistant does not load some automation or script of the text."""
    config = await load(hass, text)
    try:
        automations = (await automation_config.async_validate_config(hass, config))["automation"]
        scripts = (await script_config.async_validate_config(hass, config))["script"].values()
    except Exception as error:  # Some wrong types crash its validator.
        return [repr(error)]
    dropped = len(list(configuration.config_per_platform(config, "automation"))) + len(config.get("script", ()))
    dropped -= len(automations) + len(scripts)
    return [each.validation_error for each in (*automations, *scripts) if each.validation_error] + ["dropped"] * dropped


class Home:
    def __init__(self, job, folder):
        self.job, self.folder = job, folder
        self.began = Clock.now
        self.changes = []
        self.reset = []  # Those that a restart has made.
        self.devices = {}

    async def start(self, states, announced):
        self.hass = hass = await boot(self.folder)
        earlier, self.devices = self.devices, {}
        if not announced:
            hass.set_state(core.CoreState.running)
        for name, text in self.job.get("files", {}).items():
            (path := Path(self.folder, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        config = await load(hass, self.job["yaml"])
        hass.config.latitude, hass.config.longitude = 0, self.job.get("longitude", 0)
        assert await async_setup_component(hass, "homeassistant", {})
        hass.services.async_register("notify", "phone", core.callback(lambda call: None))
        for domain in (*DEVICES, *HELPERS, "zone"):
            if domain in config or any(entity.startswith(f"{domain}.") for entity in states):
                assert await async_setup_component(hass, domain, config)
        for entity, state in states.items():
            domain = entity.partition(".")[0]
            is_restored = announced and domain in HELPERS and hass.states.get(entity)
            if domain in DEVICES and not self.job.get("bare"):
                self.devices[entity] = DEVICES[domain](entity, state, self.job.get("classes", {}).get(entity))
                for level in ("_attr_brightness", "speed"):
                    if hasattr(earlier.get(entity), level):
                        setattr(self.devices[entity], level, getattr(earlier[entity], level))
                await hass.data[domain].async_add_entities([self.devices[entity]])
            elif domain != "automation" and entity not in self.job.get("computed", ()) and not is_restored:
                await self.put(entity, state)
        for domain in CONFIGURED:
            assert domain not in config or await async_setup_component(hass, domain, config)
        await hass.async_block_till_done()
        hass.bus.async_listen("state_changed", self.note)
        if announced:
            await hass.async_start()

    async def stop(self):
        """As at a loss of power."""
        self.hass.bus._listeners.clear()
        for handle in asyncio.get_running_loop()._scheduled:
            handle.cancel()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()

    @core.callback
    def note(self, event):
        old, new = event.data["old_state"], event.data["new_state"]
        if not new or (old and old.state == new.state):
            return
        self.changes.append([round(Clock.now - self.began, 3), new.entity_id, new.state])
        if len(self.changes) == self.job.get("most", MOST_CHANGES):
            self.hass.bus._listeners.clear()
        for cause, value, target, reading in self.job.get("physics", ()):
            if (cause, value) == (new.entity_id, new.state):
                self.hass.loop.call_soon(self.hass.states.async_set, target, reading)

    async def put(self, entity, state):
        """As a person or the device itself would."""
        domain = entity.partition(".")[0]
        if entity in self.devices:
            self.devices[entity].put(state)
        elif domain in HELPERS and self.hass.states.get(entity) and not self.job.get("bare"):
            if state == "unknown":
                return
            action, data = {
                "input_boolean": (f"turn_{state}", {}),
                "input_select": ("select_option", {"option": state}),
                "timer": ("start" if state == "active" else "cancel", {}),
            }.get(domain, ("set_value", {"value": state}))
            await self.hass.services.async_call(domain, action, {"entity_id": entity, **data}, blocking=True)
        elif domain == "person":
            zones = [
                each.entity_id for each in self.hass.states.async_all("zone") if state in (each.name, each.object_id)
            ]
            self.hass.states.async_set(entity, state, {"in_zones": zones})
        else:
            kind = self.job.get("classes", {}).get(entity)
            attributes = kind and {"device_class": kind, "is_closed": state == "closed", "supported_features": 63}
            self.hass.states.async_set(
                entity, state, (attributes or {}) | self.job.get("attributes", {}).get(entity, {})
            )

    async def play(self):
        await self.start(self.job["start"], announced=False)
        for moment, kind, *what in self.job["moves"]:
            await asyncio.sleep(max(self.began + moment - Clock.now, 0.0001))
            if kind == "set":
                await self.put(*what)
            elif kind == "event":
                self.hass.bus.async_fire(*what)
            elif kind == "call":
                await self.hass.services.async_call(*what[0].split("."), *what[1:])
            elif kind == "restart":
                states = {entity: self.hass.states.get(entity).state for entity in self.job["start"]}
                await restore_state.async_get(self.hass).async_dump_states()
                await self.stop()
                await self.start({e: state for e, state in states.items() if not e.startswith("timer.")}, True)
                for entity, state in states.items():  # No listener saw these change.
                    if (new := self.hass.states.get(entity).state) != state:
                        self.changes.append([moment, entity, new])
                        self.reset.append([moment, entity, new])
        await asyncio.sleep(0.0005)
        result = {
            "changes": list(self.changes),
            "reset": self.reset,
            "end": {each.entity_id: each.state for each in self.hass.states.async_all()},
            "sun": {  # How long after the start each comes, on that day.
                each: round(sun.get_astral_event_date(self.hass, each, wall_date()).timestamp() - Clock.epoch, 3)
                for each in ("sunrise", "sunset")
            },
        }
        await self.stop()
        return result


async def run(job, folder):
    """A job has either `texts` to validate, or a `yaml` with `start` and `moves` to play."""
    if "texts" in job:
        hass = await boot(folder)
        return [await refusals(hass, text) for text in job["texts"]]
    Clock.now, Clock.threads = 0.0, 0
    Clock.epoch = MONDAY + job.get("time", 0)
    return await Home(job, folder).play()


def main():
    logging.disable(logging.NOTSET if "--log" in sys.argv else logging.CRITICAL)
    results = []
    for job in json.load(sys.stdin):
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(Loop(Clock())) as loop:
            results.append(loop.run_until_complete(run(job, folder)))
    json.dump(results, sys.stdout)


main()
