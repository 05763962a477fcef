"""The triggers and conditions that are named for their purpose, such as `motion.detected`, with their options."""

from typing import Any

from workbench.formats.home_assistant.schema import values as v
from workbench.formats.home_assistant.schema.targets import literal_target


def _table(kinds: dict[str, str]) -> dict[str, list[str]]:
    """Builds the table of the keys that each kind takes.

    It is given as "DOMAIN: NAME NAME; DOMAIN: NAME" under those keys, of which `!` marks the needed.
    """
    return {
        f"{domain.strip()}.{name}": keys.split()
        for keys, listing in kinds.items()
        for domain, names in (part.split(":") for part in listing.split(";"))
        for name in names.split()
    }


TRIGGERS = _table(
    {
        "target! behavior for": """
            assist_satellite: idle listening processing responding; air_quality: gas_detected gas_cleared co_detected
            co_cleared smoke_detected smoke_cleared; alarm_control_panel: armed armed_away armed_home armed_night
            armed_vacation disarmed triggered; battery: became_low no_longer_low started_charging stopped_charging;
            climate: started_cooling started_drying turned_off turned_on started_heating; counter: maximum_reached
            minimum_reached reset; cover: awning_opened awning_closed blind_opened blind_closed curtain_opened
            curtain_closed shade_opened shade_closed shutter_opened shutter_closed; door: opened closed; fan: turned_off
            turned_on; garage_door: opened closed; gate: opened closed; humidifier: started_drying started_humidifying
            turned_off turned_on; illuminance: detected cleared; lawn_mower: returned_to_dock errored paused_mowing
            started_mowing started_returning became_idle; light: turned_off turned_on; lock: jammed locked opened
            unlocked; media_player: muted unmuted paused_playing started_playing stopped_playing turned_off turned_on;
            moisture: detected cleared; motion: detected cleared; occupancy: detected cleared; remote: turned_on
            turned_off; schedule: block_started block_ended; siren: turned_on turned_off; switch: turned_on turned_off;
            timer: cancelled finished paused restarted started; update: became_available; vacuum: returned_to_dock
            errored paused_cleaning started_cleaning started_returning; valve: closed opened; vibration: detected
            cleared; water_heater: turned_off turned_on; window: opened closed
        """,
        "target! threshold!": """
            air_quality: co_changed ozone_changed voc_changed voc_ratio_changed no_changed no2_changed so2_changed
            radon_changed co2_changed pm1_changed pm25_changed pm4_changed pm10_changed n2o_changed; battery:
            level_changed; climate: target_humidity_changed target_temperature_changed; humidity: changed; illuminance:
            changed; light: brightness_changed; media_player: volume_changed; moisture: changed; power: changed;
            temperature: changed; water_heater: target_temperature_changed
        """,
        "target! behavior for threshold!": """
            air_quality: co_crossed_threshold ozone_crossed_threshold voc_crossed_threshold voc_ratio_crossed_threshold
            no_crossed_threshold no2_crossed_threshold so2_crossed_threshold radon_crossed_threshold
            co2_crossed_threshold pm1_crossed_threshold pm25_crossed_threshold pm4_crossed_threshold
            pm10_crossed_threshold n2o_crossed_threshold; battery: level_crossed_threshold; climate:
            target_humidity_crossed_threshold target_temperature_crossed_threshold; humidity: crossed_threshold;
            illuminance: crossed_threshold; light: brightness_crossed_threshold; media_player: volume_crossed_threshold;
            moisture: crossed_threshold; power: crossed_threshold; temperature: crossed_threshold; water_heater:
            target_temperature_crossed_threshold
        """,
        "target! press_count": "button: pressed",
        "target! interval": "button: held",
        "target!": """
            todo: item_added item_completed item_removed; timer_list: timer_created timer_paused timer_unpaused
            timer_time_changed timer_finished timer_cancelled; button: hold_ended; counter: decremented incremented;
            doorbell: rang; scene: activated; select: selection_changed; text: changed
        """,
        "target! behavior for hvac_mode!": "climate: hvac_mode_changed",
        "target! event_type!": "event: received",
        "target! behavior for mode!": "humidifier: mode_changed",
        "offset offset_type": """
            sun: sunrise sunset solar_noon solar_midnight midnight_sun_started midnight_sun_ended polar_night_started
            polar_night_ended
        """,
        "offset offset_type type": "sun: dawn dusk",
        "offset offset_type period": "sun: golden_hour_started golden_hour_ended blue_hour_started blue_hour_ended",
        "threshold!": "sun: elevation_changed",
        "for threshold!": "sun: elevation_crossed_threshold",
        "target! remaining!": "timer: remaining_time_reached",
        "target! behavior for operation_mode!": "water_heater: operation_mode_changed",
        "target! behavior for zone!": "zone: entered left",
        "for zone!": "zone: occupancy_detected occupancy_cleared",
        "target! offset offset_type": "calendar: event_started event_ended",
        "phase": "moon: phase_changed",
        "": "homeassistant: host_reboot_required restart_required updated",
    }
)
CONDITIONS = _table(
    {
        "target! behavior for": """
            assist_satellite: is_idle is_listening is_processing is_responding; air_quality: is_gas_detected
            is_gas_cleared is_co_detected is_co_cleared is_smoke_detected is_smoke_cleared; alarm_control_panel:
            is_armed is_armed_away is_armed_home is_armed_night is_armed_vacation is_disarmed is_triggered; battery:
            is_low is_not_low is_charging is_not_charging; button: is_being_held; calendar: is_event_active; climate:
            is_off is_on is_cooling is_drying is_heating; cover: awning_is_closed awning_is_open blind_is_closed
            blind_is_open curtain_is_closed curtain_is_open shade_is_closed shade_is_open shutter_is_closed
            shutter_is_open; door: is_closed is_open; fan: is_off is_on; garage_door: is_closed is_open; gate: is_closed
            is_open; humidifier: is_off is_on is_drying is_humidifying; illuminance: is_detected is_not_detected;
            lawn_mower: is_docked is_encountering_an_error is_idle is_mowing is_paused is_returning; light: is_off
            is_on; lock: is_jammed is_locked is_open is_unlocked; media_player: is_muted is_not_playing is_off is_on
            is_paused is_playing is_unmuted; moisture: is_detected is_not_detected; motion: is_detected is_not_detected;
            occupancy: is_detected is_not_detected; remote: is_off is_on; schedule: is_off is_on; siren: is_off is_on;
            switch: is_off is_on; timer: is_active is_paused is_idle; todo: all_completed; update: is_available
            is_not_available; vacuum: is_cleaning is_docked is_encountering_an_error is_paused is_returning; valve:
            is_open is_closed; vibration: is_detected is_not_detected; water_heater: is_off is_on; window: is_closed
            is_open
        """,
        "target! behavior for threshold!": """
            air_quality: is_co_value is_ozone_value is_voc_value is_voc_ratio_value is_no_value is_no2_value
            is_so2_value is_radon_value is_co2_value is_pm1_value is_pm25_value is_pm4_value is_pm10_value is_n2o_value;
            battery: is_level; climate: is_target_humidity is_target_temperature; counter: is_value; humidifier:
            is_target_humidity; humidity: is_value; illuminance: is_value; light: is_brightness; media_player:
            is_volume; moisture: is_value; power: is_value; temperature: is_value; todo: incomplete; water_heater:
            is_target_temperature
        """,
        "target! behavior for hvac_mode!": "climate: is_hvac_mode",
        "target! behavior for mode!": "humidifier: is_mode",
        "target! behavior for source!": "media_player: is_current_source",
        "target! behavior for option!": "select: is_option_selected",
        "threshold!": "sun: elevation",
        "target! behavior for value!": "text: is_equal_to",
        "target! behavior for operation_mode!": "water_heater: is_operation_mode",
        "target! behavior for zone!": "zone: in_zone not_in_zone",
        "for zone!": "zone: occupancy_is_detected occupancy_is_not_detected",
        "phase!": "moon: is_phase",
        "type": "sun: is_morning_twilight is_evening_twilight",
        "period": "sun: is_golden_hour is_blue_hour",
        "": """
            homeassistant: host_reboot_required restart_required; moon: is_waxing is_waning; sun: is_up is_set
            is_ascending is_descending is_night is_midnight_sun is_polar_night
        """,
    }
)

_OPTIONS = {
    "for": v.duration,
    "offset": v.offset,
    "offset_type": v.one_of(("before", "after")),
    "threshold": v.fields("a threshold", {}, {"type": v.text}, closed=False),
    "zone": v.entity_of("zone"),
}


def purpose_check(kind: str, keys: list[str], common: dict[str, v.Check], behaviors: tuple[str, ...]) -> v.Check:
    rules = _OPTIONS | {"behavior": v.one_of(behaviors)}
    options = {key: rules.get(key.rstrip("!"), v.anything) for key in keys if key != "target!"}
    needed = {key.rstrip("!"): rule for key, rule in options.items() if key.endswith("!")}
    optional = {key: rule for key, rule in options.items() if not key.endswith("!")}
    target = {"target": literal_target} if "target!" in keys else {}
    shape = v.fields(kind, common, {"options": v.fields(f"'options' of {kind}", optional, needed), **target})

    def run(value: dict[str, Any]) -> None:
        shape({"options": {}} | value)

    return run
