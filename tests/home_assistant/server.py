"""Runs inside Home Assistant's own Python: serves a configuration folder on a loopback port until its input ends.

It prints the address and a token. Only the interfaces, automations, scripts, scenes and helpers are set up.
The second argument lists helpers to make as the interface does, each with its integration, kind and settings.
"""

import asyncio
import datetime
import json
import socket
import sys

from homeassistant import auth, bootstrap, config, config_entries, core, loader
from homeassistant.auth.models import TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN
from homeassistant.components import http
from homeassistant.helpers import area_registry, entity_registry
from homeassistant.setup import async_setup_component

LOOPBACK = "127.0.0.1"
INTERFACES = ("http", "websocket_api", "api", "config", "search")
DOMAINS = (
    *("input_boolean", "input_select", "input_text", "timer", "binary_sensor", "group", "template"),
    *("scene", "script", "automation"),
)


def stay_on_loopback(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and arguments[1][0] != LOOPBACK:
        raise PermissionError(f"{event} {arguments[1]}")


async def serve(folder):
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    load_settings = http.async_load_config

    async def own_settings(*arguments):
        return {**await load_settings(*arguments), "server_host": [LOOPBACK], "server_port": port}

    async def own_address(*_):
        return LOOPBACK

    http.async_load_config, http.async_get_source_ip = own_settings, own_address
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    settings = await config.async_hass_config_yaml(hass)
    for name in ("homeassistant", *INTERFACES, *DOMAINS):
        assert await async_setup_component(hass, name, settings), name
    await hass.async_start()
    await hass.async_block_till_done()
    for domain, kind, answers in json.loads(sys.argv[2]):
        flow = await hass.config_entries.flow.async_init(domain, context={"source": "user"})
        for answer in [{"next_step_id": kind}] * bool(kind) + [answers]:
            flow = await hass.config_entries.flow.async_configure(flow["flow_id"], answer)
        assert flow["type"] == "create_entry", flow
    await hass.async_block_till_done()
    hall, entities = area_registry.async_get(hass).async_create("Hall"), entity_registry.async_get(hass)
    for entity in list(entities.entities):
        if entity.startswith("input_boolean.hall"):
            entities.async_update_entity(entity, area_id=hall.id)
    owner = await hass.auth.async_create_user("Owner", group_ids=["system-admin"])
    grant = await hass.auth.async_create_refresh_token(
        owner,
        client_name="tests",
        token_type=TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN,
        access_token_expiration=datetime.timedelta(days=1),
    )
    token = hass.auth.async_create_access_token(grant)
    print(json.dumps({"address": f"http://{LOOPBACK}:{port}", "token": token}), flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


sys.addaudithook(stay_on_loopback)
asyncio.run(serve(sys.argv[1]))
